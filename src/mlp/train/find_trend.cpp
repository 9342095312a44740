#include "mlp/train/find_trend.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "mlp/data/scaling.hpp"
#include "mlp/model/ensemble.hpp"

namespace kernfit::mlp {
namespace {

// In a feature's usual range. One mistyped number must not take a prediction far.
constexpr double trend_reach = 1;
constexpr int pieces_each_way = 4;
// The steps of a line fit. A feature of fewer values has no trend to speak of.
constexpr int inner_steps = 8;

// The model's partial dependence: its mean prediction over some rows, with one feature set.
class Dependence {
 public:
  Dependence(const Problem& problem, const ModelData& model, u64 key, int threads)
      : ensemble_(all_members(model), {.threads = threads}) {
    constexpr std::size_t most_rows = 16;
    const RowList all = problem.in_order(problem.data().targets.rows);
    const Shuffle order(all.size(), key);
    RowList rows(std::min(all.size(), most_rows));
    for (u32 place = 0; place < rows.size(); ++place) rows[place] = all[order(place)];
    rows_ = problem.data().features.encode<double>(rows, 0, 1);
  }

  // A row for each place.
  Predictions along(std::size_t feature, const std::vector<double>& places) const {
    Samples<double> samples{rows_.rows * places.size(), rows_.width};
    for (const double place : places) {
      const std::size_t first = samples.values.size();
      samples.values.insert(samples.values.end(), rows_.values.begin(), rows_.values.end());
      for (std::size_t row = 0; row < rows_.rows; ++row) samples.values[first + row * rows_.width + feature] = place;
    }
    const Predictions each = ensemble_.predictions(samples);
    Predictions mean{each.columns, std::vector<double>(places.size() * each.columns)};
    for (std::size_t at = 0; at < each.values.size(); ++at) {
      mean.values[at / each.columns / rows_.rows * each.columns + at % each.columns] +=
          each.values[at] / static_cast<double>(rows_.rows);
    }
    return mean;
  }

 private:
  Ensemble<double> ensemble_;
  Samples<double> rows_;
};

// Of a feature, as the samples hold it.
struct Range {
  std::size_t feature;
  // Where nearly all the rows lie.
  double low;
  double high;
  // How much the model changes between those, in a target's own range.
  double effect = 0;
};

std::vector<Range> telling_ranges(const Problem& problem, const Dependence& dependence) {
  constexpr std::size_t most_features = 16;
  constexpr double least_effect = 0.02;
  std::vector<Range> ranges;
  for (std::size_t index = 0; index < problem.encoding().columns().size(); ++index) {
    const Feature& feature = problem.encoding().features[index];
    if (feature.is_categorical()) continue;
    const std::vector<double> values =
        present_values(problem.data().features.column(index).numbers, problem.in_order(problem.data().targets.rows));
    std::set<double> distinct;
    for (std::size_t at = 0; at < values.size() && distinct.size() < inner_steps; ++at) distinct.insert(values[at]);
    if (distinct.size() < inner_steps) continue;
    const Quantiles quantiles(values);
    const Scaling& storage = feature.numbers.storage;
    Range range{index, storage.apply(quantiles.at(0.02)), storage.apply(quantiles.at(0.98))};
    const Predictions ends = dependence.along(index, {range.low, range.high});
    for (std::size_t target = 0; target < ends.columns; ++target) {
      const NumberColumn& numbers = problem.target_numbers()[target];
      const double change = std::abs(ends.row(1)[target] - ends.row(0)[target]);
      range.effect = std::max(range.effect, Scaling{0, numbers.most - numbers.least}.apply(change));
    }
    if (range.effect > least_effect) ranges.push_back(range);
  }
  std::ranges::stable_sort(ranges, std::greater(), &Range::effect);
  ranges.resize(std::min(ranges.size(), most_features));
  return ranges;
}

// Through values at 0, 1, 2 and so on.
struct StraightLine {
  explicit StraightLine(std::span<const double> values) : middle(static_cast<double>(values.size() - 1) / 2) {
    double squares = 0;
    for (std::size_t step = 0; step < values.size(); ++step) {
      const double offset = static_cast<double>(step) - middle;
      mean += values[step] / static_cast<double>(values.size());
      slope += offset * (values[step] - values[0]);
      squares += offset * offset;
    }
    slope /= squares;
    for (std::size_t step = 0; step < values.size(); ++step)
      furthest = std::max(furthest, std::abs(values[step] - at(static_cast<double>(step))));
  }

  double at(double step) const { return mean + slope * (step - middle); }
  bool fits() const { return furthest < 0.06 * std::abs(slope) * 2 * middle; }

  double middle;
  double mean = 0;
  double slope = 0;
  double furthest = 0;
};

// The way from `far` through `near` leads to `edge`, where the training rows end.
void continue_beyond(const Dependence& dependence, std::size_t feature, double far, double near, double edge,
                     Trend& trend) {
  std::vector<double> places;
  const double step = (near - far) / (2 * inner_steps);
  for (int at = 0; at <= 2 * inner_steps; ++at) places.push_back(far + at * step);
  const std::size_t inside = places.size();
  for (int at = 1; at <= pieces_each_way; ++at)
    places.push_back(edge + trend_reach * (near - far) * std::pow(1.0 * at / pieces_each_way, 2));
  const Predictions means = dependence.along(feature, places);

  Trend pieces;
  for (std::size_t at = inside; at < places.size(); ++at) {
    pieces.push_back({static_cast<int>(feature), at == inside ? edge : places[at - 1], places[at],
                      std::vector<double>(means.columns)});
  }
  bool has_any = false;
  for (std::size_t target = 0; target < means.columns; ++target) {
    std::vector<double> values(inside);
    for (std::size_t at = 0; at < inside; ++at) values[at] = means.row(at)[target];
    // If it bends on the way, the nearer half may still be straight.
    const std::size_t first = StraightLine(values).fits() ? 0 : inner_steps;
    const StraightLine line{std::span(values).subspan(first)};
    double added = 0;
    for (std::size_t at = inside; line.fits() && at < places.size(); ++at) {
      const double own = means.row(at)[target];
      const double lack = line.at((places[at] - places[first]) / step) - own;
      // A net that is on the line or ahead of it may know of a curve.
      const bool lags = lack * line.slope > 0 && std::abs(lack) > 10 * line.furthest / inner_steps;
      const double wanted = lags ? lack : added;
      pieces[at - inside].rises[target] = wanted - std::exchange(added, wanted);
      has_any = has_any || lags;
    }
  }
  if (has_any) trend.insert(trend.end(), pieces.begin(), pieces.end());
}

}  // namespace

Trend find_trend(const Problem& problem, const ModelData& model, u64 seed, int threads) {
  const Architecture& net = model.members[0].net;
  if (net.objective > Objective::huber || net.output_activation != Activation::identity) return {};
  const Dependence dependence(problem, model, random_key(seed, Draw::noise), threads);
  Trend trend;
  for (const Range& range : telling_ranges(problem, dependence)) {
    const NumberColumn& numbers = problem.encoding().features[range.feature].numbers;
    continue_beyond(dependence, range.feature, range.low, range.high, numbers.storage.apply(numbers.most), trend);
    continue_beyond(dependence, range.feature, range.high, range.low, numbers.storage.apply(numbers.least), trend);
  }
  return trend;
}

}  // namespace kernfit::mlp
