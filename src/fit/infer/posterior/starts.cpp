#include "fit/infer/posterior/starts.hpp"

#include <numbers>

#include "fit/search/places.hpp"
#include "fit/search/structure.hpp"

namespace kernfit::fitting::sampling {
namespace {

Problem sample_of(const Setting& setting) {
  Problem curve = setting.one_curve().sample(1000);
  curve.beside_model.clear();
  return curve;
}

double model_effort(const Setting& setting) {
  Problem curve = setting.one_curve();
  curve.term = curve.model;
  return curve.effort();
}

// The samples can tell only so many places apart, but if they are uneven, far more frequencies.
Values places_in(const Problem& curve, const Space& space, int parameter, std::size_t count) {
  return places_across(curve, space, parameter, count, std::min(count, 2 * curve.rows()));
}

std::vector<int> phases_beside(const Setting& setting, const Problem& curve, const Space& space, int frequency) {
  std::vector<int> phases;
  for (const NodeId angle : Structure(curve, space).angles) {
    const std::vector<int> held = curve.parameters_under(angle);
    if (std::ranges::count(held, frequency) == 0) continue;
    std::ranges::copy_if(held, std::back_inserter(phases), [&](int at) {
      return at != frequency && setting.folding.period_of(at) > 0 && std::ranges::count(setting.shared, at) == 0;
    });
  }
  return phases;
}

}  // namespace

std::vector<Values> spread_starts(const Setting& setting, const Values& answer, bool was_searched) {
  constexpr std::size_t most_even = 512;
  // In additions: about a second on two cores, if every start took long.
  constexpr double budget = 2e10;
  const Problem curve = sample_of(setting);
  const Space space(curve, setting.axes);
  const std::vector<int> spread = spread_parameters(setting);
  if (spread.empty()) return {};
  const double affordable = curve.is_integrated() ? 0 : std::min(budget / (50 * model_effort(setting)), 16384.0);
  const std::size_t least = was_searched ? 0 : curve.is_integrated() ? 32 : most_even;
  const std::size_t most = std::max(least, static_cast<std::size_t>(affordable)) / spread.size();
  if (most == 0) return {};
  std::vector<Values> starts;
  for (const int at : spread) {
    Values places = frequencies_across(curve, space, at, most);
    if (places.empty()) places = places_in(curve, space, at, std::min(most, most_even));
    const std::vector<int> phases = phases_beside(setting, curve, space, at);
    for (const double place : places) {
      Values& start = starts.emplace_back(setting.axes.size(), NAN);
      start[at] = place;
      // Neighbours then differ widely.
      const double turn = std::remainder(static_cast<double>(starts.size()) * std::numbers::phi, 1.0);
      for (const int phase : phases) start[phase] = answer[phase] + turn * setting.folding.period_of(phase);
    }
  }
  return starts;
}

std::vector<int> spread_parameters(const Setting& setting) {
  const Problem curve = sample_of(setting);
  const Space space(curve, setting.axes);
  std::vector<int> spread = setting.own_parameters();
  std::erase_if(spread, [&](int at) { return places_in(curve, space, at, 1).empty(); });
  return spread;
}

bool has_several_frequencies(const Setting& setting) {
  const Problem curve = sample_of(setting);
  const Structure structure(curve, Space(curve, setting.axes));
  const auto is_frequency = [&](int at) { return structure.roles[at] == Role::frequency; };
  return std::ranges::count_if(spread_parameters(setting), is_frequency) > 1;
}

Values even_places(const Setting& setting, int parameter, std::size_t count) {
  const Problem curve = sample_of(setting);
  return places_in(curve, Space(curve, setting.axes), parameter, count);
}

}  // namespace kernfit::fitting::sampling
