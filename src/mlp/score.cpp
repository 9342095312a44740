#include "mlp/score.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace kernfit::mlp {
namespace {

// The weighted mean of `value(place in the set, row of the table)`.
template <class Value>
double mean_over(const RowSet& set, const Value& value) {
  double sum = 0;
  double total_weight = 0;
  for (std::size_t i = 0; i < set.rows.size(); ++i) {
    const double weight = set.outcomes->weights[set.rows[i]];
    if (weight > 0) sum += weight * value(i, set.rows[i]);
    total_weight += weight;
  }
  return sum / total_weight;
}

}  // namespace

Score score_outputs(Task task, const RowSet& set, const Outputs& outputs) {
  const std::vector<std::vector<double>>& truths = set.outcomes->values;
  if (task == Task::classification) {
    std::map<double, double> class_totals;
    for (const std::size_t row : set.rows) class_totals[truths[0][row]] += set.outcomes->weights[row];
    const double commonest =
        std::ranges::max_element(class_totals, {}, [](const auto& entry) { return entry.second; })->first;
    return {
        mean_over(set, [&](std::size_t i, std::size_t row) { return outputs.likeliest_class(i) == truths[0][row]; }),
        mean_over(set, [&](std::size_t, std::size_t row) { return truths[0][row] == commonest; })};
  }
  Score score;
  for (std::size_t target = 0; target < truths.size(); ++target) {
    const std::vector<double>& truth = truths[target];
    // Measuring from one of the values makes a constant target's spread exactly 0, and the unit keeps squares in range.
    const double origin =
        truth[*std::ranges::find_if(set.rows, [&](std::size_t row) { return set.outcomes->weights[row] > 0; })];
    const double spread = mean_over(set, [&](std::size_t, std::size_t row) { return std::abs(truth[row] - origin); });
    const double unit = spread > 0 ? spread : 1;
    const double mean = origin + mean_over(set, [&](std::size_t, std::size_t row) { return truth[row] - origin; });
    const double variance =
        mean_over(set, [&](std::size_t, std::size_t row) { return std::pow((truth[row] - mean) / unit, 2); });
    const double squared_error = mean_over(
        set, [&](std::size_t i, std::size_t row) { return std::pow((outputs.row(i)[target] - truth[row]) / unit, 2); });
    score.value += (variance > 0 ? 1 - squared_error / variance : NAN) / static_cast<double>(truths.size());
    score.rms_errors.push_back(unit * std::sqrt(squared_error));
  }
  return score;
}

}  // namespace kernfit::mlp
