#include "fit/infer/profile.hpp"

#include <algorithm>

#include "grid/axis.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

struct Crossing {
  std::optional<double> value;
  double lowest_cost = INFINITY;
};

// The best fit with the profiled value held.
struct Station {
  Solution solution;
  double value;
};
// From a nearby solution, to about this value.
using Refit = std::function<Station(Values start, double value, int iterations)>;

// Walks out in growing steps until the profile has risen enough, then closes in on the place. The root of the rise is
// nearly straight in the value, so interpolating it takes few steps.
Crossing find_crossing(const Refit& refit, const Problem& problem, const Station& best, double step, double bound,
                       double rise) {
  constexpr int most_steps = 100;
  // The absolute loss takes a descent for each digit, and its intervals are only rough in any case.
  const bool is_rough = problem.loss == FitLoss::absolute;
  const int iterations = is_rough ? 40 : 200;
  const double tolerance = is_rough ? 2e-3 : problem.is_integrated() ? 1e-4 : 1e-7;
  Crossing crossing;
  Values start = best.solution.values;
  double inside = best.value;
  double inside_height = 0;
  std::optional<std::pair<double, double>> outside;
  for (int turn = 0; turn < most_steps; ++turn, step *= 2) {
    double value = std::abs(step) < std::abs(bound - inside) ? inside + step : bound;
    if (outside) {
      const double part = (1 - inside_height) / (outside->second - inside_height);
      value = std::lerp(inside, outside->first, turn % 4 == 3 || part <= 0 ? 0.5 : part);
    }
    auto [found, reached] = refit(start, value, iterations);
    crossing.lowest_cost = std::min(crossing.lowest_cost, found.cost);
    const double height = std::sqrt(std::max(found.cost - best.solution.cost, 0.0) / rise);
    if (height > 1) outside = {value, height};
    if (outside || height > 1 - tolerance) crossing.value = reached;
    // A derived value that no longer follows has met a bound, its own or a parameter's.
    const bool is_at_end = value == bound || std::abs(value - reached) > 10 * std::abs(reached - best.value);
    if (std::abs(height - 1) < tolerance || (!outside && is_at_end) || found.status == FitStatus::interrupted) break;
    if (outside && std::abs(outside->first - inside) < tolerance * std::abs(value - best.value)) break;
    if (height > 1) continue;
    start = std::move(found.values);
    inside = value;
    inside_height = height;
  }
  return crossing;
}

Crossing cross_parameter(const Problem& problem, const Space& space, const Solution& best, const Profiled& own,
                         bool goes_up, double rise, Team& team) {
  const double span = space.span_at(own.parameter, own.fitted->value);
  const double step = std::clamp(own.fitted->standard_error.value_or(span / 1000), 1e-15 * span, span / 10);
  Descent descent(problem, space.holding(own.parameter), team);
  const Refit refit = [&](Values start, double value, int iterations) {
    start[own.parameter] = value;
    return Station{descent.run(std::move(start), iterations), value};
  };
  return find_crossing(refit, problem, {best, own.fitted->value}, goes_up ? step : -step,
                       (goes_up ? space.high : space.low)[own.parameter], rise);
}

// A restraint pulls the value toward a target. Wherever that leaves it, the fit there is the best one with that value.
Crossing cross_derived(Problem problem, Space space, const Solution& best, const Profiled& own, bool goes_up,
                       double rise, Team& team) {
  // Against the data's own pull. A stiffer one would make a narrow, curved valley for the descent.
  constexpr double stiffness = 10;
  const double step = own.fitted->standard_error.value_or(1e-3 * std::abs(own.fitted->value));
  if (!(step > 0 && std::isfinite(step))) return {};
  problem.restraint = {own.node, own.block};
  space.linear.clear();
  Model plain(problem);
  const Refit refit = [&](Values start, double target, int iterations) {
    Problem::Restraint& restraint = problem.restraint;
    restraint.target = target;
    restraint.weight = stiffness * std::sqrt(rise) / std::max(step, std::abs(target - own.fitted->value));
    // A new descent, as an old one would know its last point with the last target.
    Solution found = Descent(problem, space, team).run(std::move(start), iterations);
    const double miss = plain.restraint(problem.blocks.values_in(own.block, found.values))[0];
    found.cost -= miss * miss;
    return Station{std::move(found), target + miss / restraint.weight};
  };
  return find_crossing(refit, problem, {best, own.fitted->value}, goes_up ? step : -step,
                       goes_up ? INFINITY : -INFINITY, rise);
}

// A start for each place at which the curve is traced: the best known point in each bin, and each minimum.
std::vector<Values> stations(Descent& descent, const Axis& axis, int parameter, std::size_t bins,
                             const std::vector<Minimum>& ends, const std::vector<Solution>& minima) {
  std::vector<Values> starts(bins);
  for (const Minimum& end : ends) {
    const double place = grid::fraction_along(axis, end.values[parameter]) * static_cast<double>(bins);
    if (!(place >= 0 && place <= static_cast<double>(bins))) continue;
    Values& start = starts[std::min(static_cast<std::size_t>(place), bins - 1)];
    if (start.empty()) start = end.values;
  }
  // Starts end where the fit is good, so elsewhere some are borrowed.
  const auto add_at = [&](Values& start, double fraction) {
    constexpr std::size_t most_borrowed = 32;
    const std::size_t borrowed = std::min(ends.size(), most_borrowed);
    double least = INFINITY;
    for (std::size_t turn = 0; turn <= borrowed; ++turn) {
      Values values = turn == 0 ? minima[0].values : ends[(turn - 1) * ends.size() / borrowed].values;
      values[parameter] = grid::value_along(axis, fraction);
      const double cost = descent.solve_linear(values);
      if (turn == 0 || cost < least) start = std::move(values);
      least = std::min(least, cost);
    }
  };
  for (std::size_t bin = 0; bin < bins; ++bin) {
    if (starts[bin].empty()) add_at(starts[bin], (static_cast<double>(bin) + 0.5) / static_cast<double>(bins));
  }
  for (const double fraction : {0, 1}) add_at(starts.emplace_back(), fraction);
  for (const Solution& minimum : minima) {
    const double value = minimum.values[parameter];
    if (value >= grid::least(axis) && value <= grid::most(axis)) starts.push_back(minimum.values);
  }
  std::ranges::stable_sort(starts, {}, [&](const Values& start) { return start[parameter]; });
  return starts;
}

// Each station is polished from its own start, and again from its neighbours' ends, in case they found a better valley.
std::vector<Solution> trace(Descent& descent, int parameter, std::vector<Values> starts) {
  constexpr int iterations = 8;
  std::vector<Solution> curve(starts.size());
  std::ranges::transform(starts, curve.begin(),
                         [&](Values& start) { return descent.run(std::move(start), iterations); });
  const auto try_from = [&](const Solution& neighbour, Solution& station) {
    Values start = neighbour.values;
    start[parameter] = station.values[parameter];
    Solution found = descent.run(std::move(start), iterations);
    if (found.cost < station.cost) station = std::move(found);
  };
  for (std::size_t at = 1; at < curve.size(); ++at) try_from(curve[at - 1], curve[at]);
  for (std::size_t at = curve.size() - 1; at > 0; --at) try_from(curve[at], curve[at - 1]);
  return curve;
}

}  // namespace

double find_intervals(const Problem& problem, const Space& space, const Solution& best, double rise, Team& team,
                      const std::vector<Profiled>& values) {
  std::vector<double> lowest(2 * values.size() + 1, best.cost);
  parallel_for(team.threads, 2 * values.size(), [&](std::size_t job, int) {
    const Profiled& own = values[job / 2];
    const bool goes_up = job % 2 == 1;
    const Crossing crossing = own.parameter >= 0 ? cross_parameter(problem, space, best, own, goes_up, rise, team)
                                                 : cross_derived(problem, space, best, own, goes_up, rise, team);
    if (!team.has_stopped()) (goes_up ? own.fitted->upper : own.fitted->lower) = crossing.value;
    lowest[job] = crossing.lowest_cost;
  });
  return std::ranges::min(lowest);
}

void trace_cost_curves(const Problem& sample, const Space& space, const std::vector<Minimum>& ends,
                       const std::vector<Solution>& minima, const std::vector<double>& variation, Team& team,
                       std::vector<FittedParameter>& parameters) {
  const double sample_cost = Descent(sample, space, team).cost(minima[0].values);
  const double scale = sample_cost > 0 ? minima[0].cost / sample_cost : 1;
  parallel_for(team.threads, parameters.size(), [&](std::size_t at, int) {
    const auto parameter = static_cast<int>(at);
    FittedParameter& fitted = parameters[at];
    Axis axis = space.axes[at];
    if (space.low[at] == space.high[at]) return;
    if (!space.is_bounded(parameter)) {
      const double reach = 5 * fitted.standard_error.value_or(space.span_at(parameter, fitted.value) / 100);
      axis = {axis.name, std::max(fitted.value - reach, space.low[at]), std::min(fitted.value + reach, space.high[at])};
    }
    const auto bins =
        axis.values.empty() ? static_cast<std::size_t>(std::clamp(variation[at], 48.0, 240.0)) : axis.values.size();
    Descent descent(sample, space.holding(parameter), team);
    for (const Solution& station : trace(descent, parameter, stations(descent, axis, parameter, bins, ends, minima))) {
      if (std::isfinite(station.cost)) fitted.cost_curve.emplace_back(station.values[at], scale * station.cost);
    }
  });
}

}  // namespace kernfit::fitting
