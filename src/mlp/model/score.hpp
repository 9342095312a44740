// How good predictions are, in the target's own terms.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/model/predictions.hpp"

namespace kernfit::mlp {

// Weighted by the rows' weights, but not by the classes'.
struct Score {
  // R², the mean over targets, or accuracy. R² is NaN for a target that never varies.
  double value = 0;
  // Whether it is no better than always predicting the mean, or the classes' shares.
  bool is_useless = false;
  std::vector<double> rms_errors;
  Metrics metrics;
};

struct RowSet {
  const Targets& targets;
  const RowList& rows;
};

// The weighted standard deviation of a regression target. It is exactly 0 for a constant one.
double deviation(const RowSet& set, std::size_t target);

// With the sample's standard deviation, which is 0 for one value.
std::pair<double, double> mean_and_spread(const std::vector<double>& scores);

// In both, `predictions` has a row for each of the set's.
double measure(Metric metric, const RowSet& set, const Predictions& predictions);
Score score_predictions(Task task, const RowSet& set, const Predictions& predictions);

// The one of `Score::value`.
inline Metric score_metric(Task task) { return task == Task::regression ? Metric::r2 : Metric::accuracy; }
// How far a metric's value is from perfect, so that less is better.
double shortfall(Metric metric, double value);

}  // namespace kernfit::mlp
