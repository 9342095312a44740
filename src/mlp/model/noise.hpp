// Prediction intervals: how far a target lies from its prediction, and where it lies further.
#pragma once

#include <functional>

#include "mlp/data/problem.hpp"
#include "mlp/model/drift.hpp"
#include "mlp/model/predictions.hpp"
#include "mlp/trees/forest.hpp"

namespace kernfit::mlp {

struct IntervalLevel {
  explicit IntervalLevel(double level);

  double probability;
  // In standard deviations, to either side of a normal variable's mean.
  double normal_reach;
};

struct NoiseModel {
  // The logarithm of the noise's size, from the features and then, as one more column, the prediction.
  Forest log_size;
  // Held-out rows' residuals over that size, in rising order. A new one is as likely in any gap or beyond either end.
  std::vector<double> residuals;
  // A further error, which the residuals leave out.
  std::optional<Drift> drift;

  double highest_level() const;
  // `level` is at most that.
  std::pair<double, double> interval(const FeatureEncoder& features, std::size_t row, double prediction,
                                     const IntervalLevel& level) const;
};

// Of some training rows, by the model's own nets.
struct FoldPredictions {
  // The mean of the folds' nets that trained on a row. Its spread is the root mean square of how far one fold's lie
  // from the whole model, or 0 if there are not two such folds.
  Predictions trained;
  // By those that held it out, or NaN.
  Predictions held_out;
  // The mean of all the folds' nets.
  Predictions whole;
};
using PredictByFolds = std::function<FoldPredictions(const RowList&)>;

// One for each target.
std::vector<NoiseModel> fit_noise(const Problem& problem, const std::vector<Fold>& folds, const OutOfFold& held_out,
                                  const PredictByFolds& predict, u64 seed, int threads);

}  // namespace kernfit::mlp
