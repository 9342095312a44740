#include "fit/search/schedule.hpp"

namespace kernfit::fitting {
namespace {

using batch::Round;

std::vector<Round> as_one_start(std::vector<Round> rounds) {
  rounds.back().ends_start = true;
  return rounds;
}

}  // namespace

Schedule::Schedule(const batch::Plan& plan, const Structure& structure, int steps)
    : plan_(plan), structure_(structure), steps_(steps) {}

// As many draws as there are places that a descent could not reach from one another.
Round Schedule::redraw(const std::vector<int>& parameters, int kind) const {
  constexpr double most_draws = 128;
  double places = 1;
  for (const int parameter : parameters) {
    const std::vector<double>& listed = plan_.space().axes[parameter].values;
    const Role role = structure_.roles[parameter];
    places *= !listed.empty()           ? static_cast<double>(listed.size())
              : role == Role::frequency ? plan_.mean_samples()
              : role == Role::location  ? std::clamp(plan_.mean_samples() / 6, 3.0, 48.0)
                                        : 3;
  }
  const int draws = static_cast<int>(std::min(places, most_draws)) >> (kind * kind);
  return {plan_.mask_of(parameters), 1, std::max(draws, 1), steps_};
}

std::vector<Round> Schedule::fresh(int kind) const {
  std::vector<Round> rounds{redraw(structure_.drawn, kind)};
  rounds[0].drawn = ~u64{0};
  for (const std::vector<int>& term : structure_.terms) rounds.push_back(redraw(term, std::min(kind, 1)));
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::onward(int kind) const {
  constexpr std::size_t most_singles = 8;
  std::vector<Round> rounds{{0, 1, 1, 4 * steps_}};
  for (const std::vector<int>& term : structure_.terms) rounds.push_back(redraw(term, kind));
  for (const int parameter : structure_.drawn) {
    if (structure_.drawn.size() <= most_singles && std::ranges::count(structure_.terms, std::vector{parameter}) == 0)
      rounds.push_back(redraw({parameter}, kind));
  }
  // Part of the way to a listed value would be no value of the list.
  rounds.push_back({plan_.mask_of(plan_.space().free), 0.03F * static_cast<float>(1 << 2 * kind), 1, steps_});
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::descent() const { return as_one_start({{0, 1, 1, steps_}}); }

}  // namespace kernfit::fitting
