#include "mlp/model/score.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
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

double mean_error(const RowSet& set, const Predictions& predictions, std::size_t target) {
  return mean_over(set, [&](std::size_t i, u32 row) {
    return std::abs(predictions.row(i)[target] - set.targets.values[target][row]);
  });
}

double rms_error(const RowSet& set, const Predictions& predictions, std::size_t target) {
  // It keeps the squares in range.
  const double unit = mean_error(set, predictions, target);
  if (unit == 0) return 0;
  return unit * std::sqrt(mean_over(set, [&](std::size_t i, u32 row) {
           return std::pow((predictions.row(i)[target] - set.targets.values[target][row]) / unit, 2);
         }));
}

double log_loss(const RowSet& set, const Predictions& predictions) {
  // As in scikit-learn, so that one row cannot make it infinite.
  constexpr double least = std::numeric_limits<double>::epsilon();
  return mean_over(set, [&](std::size_t i, u32 row) {
    const double label = set.targets.values[0][row];
    const double chance = label == Targets::unknown_class ? 0 : predictions.row(i)[static_cast<std::size_t>(label)];
    return -std::log(std::max(chance, least));
  });
}

// The chance that a row of the class has a higher probability of it than a row of another. A tie counts as half.
double area_under_curve(const RowSet& set, const Predictions& predictions, std::size_t label) {
  std::vector<std::pair<double, u32>> ranked(set.rows.size());
  for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i] = {predictions.row(i)[label], set.rows[i]};
  std::ranges::sort(ranked);
  double area = 0;
  double own = 0;
  double others = 0;
  for (std::size_t at = 0; at < ranked.size();) {
    double tied_own = 0;
    double tied_others = 0;
    const double chance = ranked[at].first;
    for (const std::size_t first = at; at < ranked.size() && (at == first || ranked[at].first == chance); ++at) {
      const u32 row = ranked[at].second;
      (set.targets.values[0][row] == static_cast<double>(label) ? tied_own : tied_others) += set.targets.weights[row];
    }
    area += tied_own * (others + tied_others / 2);
    own += tied_own;
    others += tied_others;
  }
  return own > 0 && others > 0 ? area / own / others : NAN;
}

// Over the classes that the rows have.
double mean_area(const RowSet& set, const Predictions& predictions) {
  std::vector<double> areas;
  for (std::size_t label = predictions.columns == 2 ? 1 : 0; label < predictions.columns; ++label) {
    if (const double area = area_under_curve(set, predictions, label); !std::isnan(area)) areas.push_back(area);
  }
  return areas.empty() ? NAN : mean_and_spread(areas).first;
}

// The largest class's share, and the log loss of always predicting the shares.
std::pair<double, double> class_balance(const RowSet& set) {
  std::map<double, double> totals;
  double all = 0;
  for (const u32 row : set.rows) {
    totals[set.targets.values[0][row]] += set.targets.weights[row];
    all += set.targets.weights[row];
  }
  double largest = 0;
  double entropy = 0;
  for (const auto& [label, total] : totals) {
    largest = std::max(largest, total / all);
    if (total > 0) entropy -= total / all * std::log(total / all);
  }
  return {largest, entropy};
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

double measure(Metric metric, const RowSet& set, const Predictions& predictions) {
  const std::vector<std::vector<double>>& truths = set.targets.values;
  const auto mean_over_targets = [&](const auto& value) {
    double sum = 0;
    for (std::size_t target = 0; target < truths.size(); ++target)
      sum += value(target) / static_cast<double>(truths.size());
    return sum;
  };
  switch (metric) {
    case Metric::log_loss: return log_loss(set, predictions);
    case Metric::auc: return mean_area(set, predictions);
    case Metric::accuracy:
      return mean_over(set, [&](std::size_t i, u32 row) { return predictions.likeliest_class(i) == truths[0][row]; });
    case Metric::rmse:
      return mean_over_targets([&](std::size_t target) { return rms_error(set, predictions, target); });
    case Metric::mae:
      return mean_over_targets([&](std::size_t target) { return mean_error(set, predictions, target); });
    case Metric::r2: break;
  }
  return mean_over_targets([&](std::size_t target) {
    const double spread = deviation(set, target);
    return spread > 0 ? 1 - std::pow(rms_error(set, predictions, target) / spread, 2) : NAN;
  });
}

Score score_predictions(Task task, const RowSet& set, const Predictions& predictions) {
  Score score;
  for (const Metric metric : task == Task::regression ? std::array{Metric::rmse, Metric::mae, Metric::r2}
                                                      : std::array{Metric::log_loss, Metric::auc, Metric::accuracy})
    score.metrics[metric] = measure(metric, set, predictions);
  score.value = score.metrics[score_metric(task)];
  if (task == Task::regression) {
    for (std::size_t target = 0; target < set.targets.values.size(); ++target)
      score.rms_errors.push_back(rms_error(set, predictions, target));
    score.is_useless = score.value <= 0;
    return score;
  }
  // A model of a rare class may never predict it, and still tell well where it is likely.
  const auto [commonest, entropy] = class_balance(set);
  score.is_useless =
      commonest < 1 && score.value <= commonest + 1e-12 && score.metrics[Metric::log_loss] >= 0.99 * entropy;
  return score;
}

double shortfall(Metric metric, double value) {
  return metric == Metric::log_loss || metric == Metric::rmse || metric == Metric::mae ? value : 1 - value;
}

}  // namespace kernfit::mlp
