// Prediction intervals: how far a target lies from its prediction, and where it lies further.
#pragma once

#include <functional>

#include "mlp/data/problem.hpp"
#include "mlp/model/predictions.hpp"
#include "mlp/trees/forest.hpp"

namespace kernfit::mlp {

struct NoiseModel {
  // The logarithm of the noise's size, from the features and then, as one more column, the prediction.
  Forest log_size;
  // Held-out rows' residuals over that size, in rising order. A new one is as likely in any gap or beyond either end.
  std::vector<double> residuals;

  double highest_level() const;
  // `level` is at most that.
  std::pair<double, double> interval(const FeatureEncoder& features, std::size_t row, double prediction,
                                     double level) const;
};

// Predicts some rows by the nets that trained on them, with how far one fold's nets lie from the whole model.
using AsTrained = std::function<Predictions(const RowList&)>;

// One for each target.
std::vector<NoiseModel> fit_noise(const Problem& problem, const OutOfFold& held_out, const AsTrained& as_trained,
                                  u64 seed, int threads);

}  // namespace kernfit::mlp
