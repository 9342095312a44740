#include "fit/search/schedule.hpp"

#include <bit>
#include <cmath>
#include <utility>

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

// Two peaks at one place pass for one, and no draw of either alone looks better than what the noise offers. So each
// term that has a place is also tried as a half of each other of its form.
void Schedule::add_splits(std::vector<Round>& rounds) const {
  constexpr int draws = 8;
  struct Placed {
    int place;
    u64 parameters;
  };
  std::vector<Placed> all;
  for (std::vector<int> term : structure_.terms) {
    std::erase_if(term, [&](int at) {
      const auto holds = [&](const std::vector<int>& other) { return std::ranges::count(other, at) > 0; };
      return std::ranges::count_if(structure_.terms, holds) > 1 || std::ranges::count(plan_.space().free, at) == 0;
    });
    const auto place = std::ranges::find(term, Role::location, [&](int at) { return structure_.roles[at]; });
    if (place != term.end()) all.push_back({std::countr_zero(plan_.mask_of({*place})), plan_.mask_of(term)});
  }
  std::ranges::sort(all, {}, &Placed::place);
  while (!all.empty()) {
    const Placed first = all[0];
    u64 places = 0;
    std::erase_if(all, [&](const Placed& other) {
      const bool is_alike = std::rotl(first.parameters, other.place - first.place) == other.parameters;
      places |= u64{is_alike} << other.place;
      return is_alike;
    });
    const int terms = std::popcount(places);
    if (terms < 2) continue;
    rounds.push_back({.drawn = first.parameters,
                      .draws = draws * terms * (terms - 1),
                      .steps = steps_,
                      .terms = terms,
                      .places = places});
  }
}

// A descent cannot move a jump, so ever nearer draws do.
void Schedule::add_nudges(std::vector<Round>& rounds) const {
  const std::vector<int>& jumpy = plan_.space().jumpy;
  if (jumpy.empty()) return;
  for (const float reach : {0.1F, 0.03F, 0.01F, 0.003F}) rounds.push_back({plan_.mask_of(jumpy), reach, 64, steps_});
}

// What is left must be more than the parameters could fit exactly, and show something of each series.
int Schedule::most_halvings() const {
  const double least = std::max(1.5 * plan_.form().free + 2, 4 * plan_.series_per_curve());
  return static_cast<int>(std::max(std::log2(plan_.mean_samples() / least), 0.0));
}

std::vector<Round> Schedule::bare(int kind) const {
  Round round = redraw(structure_.drawn, kind);
  round.drawn = ~u64{0};
  if (!plan_.form().is_integrated || kind == 0) return as_one_start({round});
  // A cycle that is a little too fast still fits the start of a series, so ever more of each is fitted. Steps that
  // multiply follow the valleys of rate constants, and only the last round may change a sign. Most of the time would go
  // on wild points, so these kinds give up on them sooner.
  constexpr float spared_steps = 0.8F;
  std::vector<Round> rounds;
  for (int left = std::min(2 * kind, most_halvings()); left >= 0; --left) {
    round.steps = left > 0 ? std::min(steps_, 12) : steps_;
    round.thrift = {1 - std::ldexp(1.0F, -left), spared_steps};
    round.multiplies = true;
    rounds.push_back(std::exchange(round, {0, 1, 1}));
  }
  rounds.push_back({.reach = 1, .draws = 1, .steps = steps_ / 2, .thrift = {0, spared_steps}});
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::fresh(int kind) const {
  std::vector<Round> rounds = bare(kind);
  rounds.back().ends_start = false;
  for (const std::vector<int>& term : structure_.terms) rounds.push_back(redraw(term, std::min(kind, 1)));
  if (kind == kinds - 1) add_splits(rounds);
  add_nudges(rounds);
  // A term that hardly matters can settle on any bump or ripple of the noise, but only if it has a place or a
  // frequency.
  const auto is_narrow = [&](int at) { return structure_.roles[at] <= Role::location; };
  rounds.back().weighs_terms =
      kind == 0 && structure_.terms.size() > 1 && std::ranges::any_of(structure_.drawn, is_narrow);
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
  add_nudges(rounds);
  // Part of the way to a listed value would be no value of the list.
  rounds.push_back({plan_.mask_of(plan_.space().free), 0.03F * static_cast<float>(1 << 2 * kind), 1, steps_});
  return as_one_start(std::move(rounds));
}

std::vector<Round> Schedule::descent() const { return as_one_start({{0, 1, 1, steps_}}); }

}  // namespace kernfit::fitting
