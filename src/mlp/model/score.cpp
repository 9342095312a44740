#include "mlp/model/score.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace kernfit::mlp {
namespace {

// The weighted mean of `value(place in the set, row of the table)`.
template <class Value>
double mean_over(const RowSet& set, const Value& value) {
  double sum = 0;
  double total_weight = 0;
  for (std::size_t i = 0; i < set.rows.size(); ++i) {
    const double weight = set.targets.weights[set.rows[i]];
    if (weight > 0) sum += weight * value(i, set.rows[i]);
    total_weight += weight;
  }
  return sum / total_weight;
}

}  // namespace

double deviation(const RowSet& set, std::size_t target) {
  const std::vector<double>& truth = set.targets.values[target];
  // Measuring from one of the values makes a constant target's spread exactly 0, and the unit keeps squares in range.
  const double origin = truth[*std::ranges::find_if(set.rows, [&](u32 row) { return set.targets.weights[row] > 0; })];
  const double unit = mean_over(set, [&](std::size_t, std::size_t row) { return std::abs(truth[row] - origin); });
  if (unit == 0) return 0;
  const double mean = origin + mean_over(set, [&](std::size_t, std::size_t row) { return truth[row] - origin; });
  return unit * std::sqrt(mean_over(
                    set, [&](std::size_t, std::size_t row) { return std::pow((truth[row] - mean) / unit, 2); }));
}

std::pair<double, double> mean_and_spread(const std::vector<double>& scores) {
  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  double squares = 0;
  for (const double score : scores) squares += (score - mean) * (score - mean);
  return {mean, std::sqrt(squares / std::max(count - 1, 1.0))};
}

Score score_predictions(Task task, const RowSet& set, const Predictions& predictions) {
  const std::vector<std::vector<double>>& truths = set.targets.values;
  if (task == Task::classification) {
    std::map<double, double> class_totals;
    for (const std::size_t row : set.rows) class_totals[truths[0][row]] += set.targets.weights[row];
    const double commonest =
        std::ranges::max_element(class_totals, {}, [](const auto& entry) { return entry.second; })->first;
    return {mean_over(set,
                      [&](std::size_t i, std::size_t row) { return predictions.likeliest_class(i) == truths[0][row]; }),
            mean_over(set, [&](std::size_t, std::size_t row) { return truths[0][row] == commonest; })};
  }
  Score score;
  for (std::size_t target = 0; target < truths.size(); ++target) {
    const std::vector<double>& truth = truths[target];
    const double spread = deviation(set, target);
    const double unit = spread > 0 ? spread : 1;
    const double squared_error = mean_over(set, [&](std::size_t i, std::size_t row) {
      return std::pow((predictions.row(i)[target] - truth[row]) / unit, 2);
    });
    score.value += (spread > 0 ? 1 - squared_error : NAN) / static_cast<double>(truths.size());
    score.rms_errors.push_back(unit * std::sqrt(squared_error));
  }
  return score;
}

}  // namespace kernfit::mlp
