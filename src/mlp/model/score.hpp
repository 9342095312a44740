// How good predictions are, in the target's own terms.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/model/predictions.hpp"

namespace kernfit::mlp {

// Weighted by the rows' weights, but not by the classes'.
struct Score {
  // R², the mean over targets, or accuracy. R² is NaN for a target that never varies.
  double value = 0;
  // What always predicting the mean, or the commonest class, would score.
  double baseline = 0;
  std::vector<double> rms_errors;
};

struct RowSet {
  const Targets& targets;
  const RowList& rows;
};

// The weighted standard deviation of a regression target. It is exactly 0 for a constant one.
double deviation(const RowSet& set, std::size_t target);

// With the sample's standard deviation, which is 0 for one value.
std::pair<double, double> mean_and_spread(const std::vector<double>& scores);

// `predictions` has a row for each of the set's.
Score score_predictions(Task task, const RowSet& set, const Predictions& predictions);

}  // namespace kernfit::mlp
