#include "fit/search/schedule.hpp"

#include <bit>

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

// Two peaks at one place pass for one, and no draw of either alone looks better than what the noise offers.
void Schedule::add_splits(std::vector<Round>& rounds) const {
  constexpr int draws = 4;
  std::vector<int> places;
  std::vector<const std::vector<int>*> placed;
  for (const std::vector<int>& term : structure_.terms) {
    const auto is_own_place = [&](int at) {
      const auto holds = [&](const std::vector<int>& other) { return std::ranges::count(other, at) > 0; };
      return structure_.roles[at] == Role::location && std::ranges::count_if(structure_.terms, holds) == 1;
    };
    if (const auto place = std::ranges::find_if(term, is_own_place); place != term.end() && term.size() > 1) {
      places.push_back(*place);
      placed.push_back(&term);
    }
  }
  for (std::size_t at = 0; places.size() > 1 && at < places.size(); ++at) {
    const u64 own = plan_.mask_of({places[at]});
    const int others = static_cast<int>(places.size()) - 1;
    rounds.push_back({.drawn = plan_.mask_of(*placed[at]),
                      .reach = 1,
                      .draws = draws * others,
                      .steps = steps_,
                      .beside = plan_.mask_of(places) & ~own,
                      .moved = std::countr_zero(own)});
  }
}

std::vector<Round> Schedule::bare(int kind) const {
  Round round = redraw(structure_.drawn, kind);
  round.drawn = ~u64{0};
  return as_one_start({round});
}

std::vector<Round> Schedule::fresh(int kind) const {
  std::vector<Round> rounds = bare(kind);
  rounds[0].ends_start = false;
  for (const std::vector<int>& term : structure_.terms) rounds.push_back(redraw(term, std::min(kind, 1)));
  if (kind == kinds - 1) add_splits(rounds);
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::onward(int kind, bool is_thorough) const {
  constexpr std::size_t most_singles = 8;
  const bool has_singles = structure_.drawn.size() <= most_singles && (is_thorough || structure_.terms.empty());
  std::vector<Round> rounds{{0, 1, 1, 4 * steps_}};
  for (const std::vector<int>& term : structure_.terms) rounds.push_back(redraw(term, kind));
  if (kind == 0) add_splits(rounds);
  for (const int parameter : structure_.drawn) {
    if (has_singles && std::ranges::count(structure_.terms, std::vector{parameter}) == 0)
      rounds.push_back(redraw({parameter}, kind));
  }
  // Part of the way to a listed value would be no value of the list.
  rounds.push_back({plan_.mask_of(plan_.space().free), 0.03F * static_cast<float>(1 << 2 * kind), 1, steps_});
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::descent() const { return as_one_start({{0, 1, 1, steps_}}); }

}  // namespace kernfit::fitting
