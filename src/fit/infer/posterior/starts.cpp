#include "fit/infer/posterior/starts.hpp"

#include <numbers>

#include "fit/search/places.hpp"
#include "fit/search/structure.hpp"
#include "formula/derivative.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

double model_effort(const Setting& setting) {
  Problem curve = setting.one_curve();
  curve.term = curve.model;
  return curve.effort();
}

// The samples can tell only so many places apart, but if they are uneven, far more frequencies.
Values places_in(const Problem& curve, const Space& space, int parameter, std::size_t count) {
  return places_across(curve, space, parameter, count, std::min(count, 2 * curve.rows()));
}

// Epochs count too, and both may have a range of less than a cycle.
std::vector<int> phases_beside(const Setting& setting, const Problem& curve, const Space& space, int frequency) {
  const Structure structure(curve, space);
  const auto is_phase = [&](int at) {
    const bool shifts = structure.roles[at] == Role::phase || structure.roles[at] == Role::location;
    return setting.folding.period_of(at) > 0 || (shifts && space.is_bounded(at) && !grid::is_discrete(space.axes[at]));
  };
  std::vector<int> phases;
  for (const NodeId angle : structure.angles) {
    const std::vector<int> held = curve.parameters_under(angle);
    if (std::ranges::count(held, frequency) == 0) continue;
    std::ranges::copy_if(held, std::back_inserter(phases), [&](int at) {
      return at != frequency && is_phase(at) && std::ranges::count(setting.shared, at) == 0;
    });
  }
  return phases;
}

std::vector<int> inputs_of_slope(Problem curve, int parameter) {
  return curve.graph.inputs_under(differentiate(curve.graph, curve.model, {parameter})[0]);
}

// Near each end of the range, and at several sizes.
Values far_places(const Axis& axis, double fitted) {
  const double low = grid::least(axis);
  const double high = grid::most(axis);
  Values places;
  for (const double times : {1. / 100, 1. / 20, 1. / 5, 5., 20., 100.}) places.push_back(times * fitted);
  for (const double end : {low, high}) {
    if (std::isfinite(end) && end != 0)
      places.push_back(end + std::copysign(0.01 * std::min(std::abs(end), high - low), fitted - end));
  }
  std::erase_if(places, [&](double place) { return !(place > low && place < high); });
  return places;
}

}  // namespace

std::vector<Values> spread_starts(const Setting& setting, const Values& answer, bool was_searched) {
  constexpr std::size_t most_even = 512;
  // In additions: about a second on two cores, if every start took long.
  constexpr double budget = 2e10;
  if (setting.spread.empty()) return {};
  const Problem curve = setting.sample();
  const Space space(curve, setting.axes);
  const double affordable = curve.is_integrated() ? 0 : std::min(budget / (50 * model_effort(setting)), 16384.0);
  const std::size_t least = was_searched ? 0 : curve.is_integrated() ? 32 : most_even;
  const std::size_t most = std::max(least, static_cast<std::size_t>(affordable)) / setting.spread.size();
  if (most == 0) return {};
  std::vector<Values> starts;
  for (const int at : setting.spread) {
    Values places = frequencies_across(curve, space, at, most);
    if (places.empty()) places = places_in(curve, space, at, std::min(most, most_even));
    const std::vector<int> phases = phases_beside(setting, curve, space, at);
    for (const double place : places) {
      Values& start = starts.emplace_back(setting.axes.size(), NAN);
      start[at] = place;
      // Neighbours then differ widely, in each phase and in the gaps between them.
      for (double pace = std::numbers::phi; const int phase : phases) {
        const double turn = std::remainder(static_cast<double>(starts.size()) * pace, 1.0);
        const double period = setting.folding.period_of(phase);
        start[phase] = period > 0 ? answer[phase] + turn * period : grid::value_along(space.axes[phase], turn + 0.5);
        pace += std::numbers::sqrt2;
      }
    }
  }
  return starts;
}

std::vector<Values> climbing_starts(const Setting& setting, const Values& answer) {
  constexpr int many = 3;
  const Problem curve = setting.sample();
  const Space space(curve, setting.axes);
  const auto has_label = [&](int at) { return setting.axes[at].name.ends_with(']'); };
  std::vector<Values> starts;
  for (const int at : curve.parameters_under(curve.model)) {
    const Axis& axis = setting.axes[at];
    const bool is_fixed = grid::is_discrete(axis) || setting.folding.period_of(at) > 0;
    if (is_fixed || std::ranges::count(setting.spread, at) > 0 ||
        (space.is_linear(at) && std::ssize(space.linear) >= many))
      continue;
    const std::vector<int> slopes_inputs = inputs_of_slope(curve, at);
    const auto gains_volume = [&](int other) {
      return other != at && std::cmp_less(other, curve.parameters) && (space.is_linear(other) || has_label(other));
    };
    if (std::ranges::count_if(slopes_inputs, gains_volume) < many) continue;
    for (const double place : far_places(axis, answer[at])) starts.emplace_back(setting.axes.size(), NAN)[at] = place;
  }
  return starts;
}

Values even_places(const Setting& setting, int parameter, std::size_t count) {
  const Problem curve = setting.sample();
  return places_in(curve, Space(curve, setting.axes), parameter, count);
}

}  // namespace kernfit::fitting::sampling
