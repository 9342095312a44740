// How far a series wanders from its model after the training rows end.
#pragma once

#include <array>
#include <optional>

#include "mlp/data/folds.hpp"
#include "mlp/data/tree_sample.hpp"

namespace kernfit::mlp {

struct Drift {
  static constexpr int no_feature = -1;

  // The one that holds the time.
  int feature = no_feature;
  // The training rows' last time.
  double latest = 0;
  double step = 1;
  // The error's standard deviation at 0, 1, 3, 7 and so on steps after `latest`.
  std::array<double, 10> deviations{};

  double deviation(const FeatureEncoder& features, std::size_t row) const;
};

// The folds are blocks of time, and `residuals` are the score's, of the sample's rows. If they drift, this takes the
// drift out of them and leaves the noise.
std::optional<Drift> separate_drift(const Problem& problem, const std::vector<Fold>& folds, const TreeSample& sample,
                                    std::vector<double>& residuals);

}  // namespace kernfit::mlp
