#include "fit/search/grid/resolution.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "fit/model/model.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {
namespace {

constexpr double least_variation = 4;
constexpr double most_variation = 1e5;

constexpr double least_points = 256;
constexpr double most_points = 4e6;

// About a tenth of a second on two cores.
double quick_points(const Problem& problem) { return 4e9 / problem.effort(); }

double spread_of(std::span<const double> values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return std::sqrt(sum);
}

}  // namespace

std::vector<double> measure_variation(const Problem& problem, const Space& space) {
  constexpr u64 trials = 48;
  const Problem sample = problem.sample(formula::Evaluator::chunk_rows);
  formula::Evaluator slopes = with_slopes(sample.graph, {sample.model}, sample.parameters, space.free);
  std::vector<std::vector<double>> paces(space.free.size());
  Values values(space.axes.size());
  for (u64 trial = 0; trial < trials; ++trial) {
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = grid::value_along(space.axes[at], random_fraction(trial, at));
    slopes.set_parameters(values);
    slopes.run(sample.columns, 0, sample.rows());
    const double size = spread_of({slopes.result(), sample.rows()});
    for (std::size_t at = 0; at < paces.size(); ++at) {
      const int parameter = space.free[at];
      const double pace =
          spread_of({slopes.result(at + 1), sample.rows()}) * space.span_at(parameter, values[parameter]) / size;
      if (std::isfinite(pace)) paces[at].push_back(pace);
    }
  }
  std::vector<double> variation(space.axes.size(), least_variation);
  for (std::size_t at = 0; at < paces.size(); ++at) {
    if (paces[at].empty() || space.is_linear(space.free[at])) continue;
    std::ranges::sort(paces[at]);
    variation[space.free[at]] += std::min(paces[at][paces[at].size() * 2 / 3], most_variation);
  }
  // A jump changes the curve at each row that it passes.
  for (const int parameter : space.jumpy) variation[parameter] += std::sqrt(static_cast<double>(problem.rows()));
  return variation;
}

std::vector<std::uint64_t> share_out(const std::vector<double>& wishes, double budget) {
  std::vector<std::uint64_t> counts(wishes.size(), 1);
  double product = 1;
  std::vector<std::size_t> growing(wishes.size());
  std::iota(growing.begin(), growing.end(), 0);
  // The axis that is coarsest for its needs grows next. Every axis comes before any gets a third point.
  const auto fineness = [&](std::size_t axis) {
    return std::pair(counts[axis] > 1, static_cast<double>(counts[axis]) / wishes[axis]);
  };
  while (!growing.empty()) {
    const std::size_t axis = std::ranges::min(growing, {}, fineness);
    const std::uint64_t wider = counts[axis] + 1 + counts[axis] / 16;
    const double grown = product / static_cast<double>(counts[axis]) * static_cast<double>(wider);
    if (grown > budget || static_cast<double>(wider) > wishes[axis]) {
      std::erase(growing, axis);
    } else {
      counts[axis] = wider;
      product = grown;
    }
  }
  return counts;
}

bool is_quick_to_sweep(const Problem& problem, const Space& space) {
  const auto open = std::ranges::count_if(space.free, [&](int at) { return space.axes[at].size() == 0; });
  return std::max(std::pow(3.0, open), least_points) <= std::min(quick_points(problem), most_points);
}

std::vector<Axis> with_counts(const Problem& problem, const Space& space, const std::vector<double>& variation,
                              double share) {
  const double budget = std::max(share * std::min(quick_points(problem), most_points), least_points);
  constexpr double points_per_change = 50;
  std::vector<double> wishes = variation;
  for (double& wish : wishes) wish *= points_per_change;
  return with_counts(space.axes, wishes, budget);
}

std::vector<Axis> with_counts(std::vector<Axis> axes, const std::vector<double>& all_wishes, double budget) {
  std::vector<Axis*> open;
  std::vector<double> wishes;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    if (axes[at].size() == 0 && grid::is_discrete(axes[at])) axes[at].count = 1;
    if (axes[at].size() > 0) continue;
    open.push_back(&axes[at]);
    wishes.push_back(all_wishes[at]);
  }
  // Counts that the user gave use up the budget, but leave each other axis a few points.
  const double floor = std::min(budget, std::pow(8.0, open.size()));
  for (const Axis& axis : axes) budget /= static_cast<double>(std::max<std::uint64_t>(axis.size(), 1));
  const std::vector<std::uint64_t> counts = share_out(wishes, std::max(budget, floor));
  for (std::size_t at = 0; at < open.size(); ++at) {
    open[at]->count = counts[at];
    if (counts[at] == 1) open[at]->values = {grid::value_along(*open[at], 0.5)};
  }
  return axes;
}

}  // namespace kernfit::fitting
