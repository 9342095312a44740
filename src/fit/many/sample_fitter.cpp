#include "fit/many/sample_fitter.hpp"

#include "fit/many/curve_search.hpp"
#include "fit/many/shared_descent.hpp"
#include "fit/search/single.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {

SampleFitter::SampleFitter(const Problem& problem, GroupRows members, const std::vector<Axis>& axes,
                           const std::vector<int>& shared, Team& team)
    : problem_(problem),
      axes_(axes),
      shared_(shared),
      team_(team),
      members_(std::move(members)),
      sample_(problem.with_rows(joined_rows(members_))),
      space_(sample_, axes),
      roles_(Structure(sample_, space_).roles) {
  sample_.derived.clear();
  sample_.tolerance = simulation::search_tolerance / 10;
  for (const std::vector<std::size_t>& rows : members_) starts_.push_back(starts_.back() + rows.size());
}

Sharing SampleFitter::sharing_at(const Values& values) const {
  Sharing sharing{axes_};
  for (const int at : shared_) {
    if (!grid::is_discrete(axes_[at])) sharing.moving.push_back(at);
    sharing.held[at] = {.name = axes_[at].name, .values = {values[at]}};
  }
  return sharing;
}

bool SampleFitter::are_alike(const Values& a, const Values& b, double near) const {
  return std::ranges::all_of(shared_, [&](int at) { return std::abs(a[at] - b[at]) <= near * std::abs(a[at]); });
}

double SampleFitter::unit_rise(double cost) const {
  const double freedom = static_cast<double>(sample_.rows() + shared_.size() * (members_.size() - 1)) -
                         static_cast<double>(space_.free.size() * members_.size());
  const bool knows_noise = sample_.has_sigma || is_for_counts(sample_.loss);
  return std::max(cost / std::max(freedom, 1.0), knows_noise ? 1.0 : 0.0);
}

Values SampleFitter::polished(const Values& start) const {
  std::vector<bool> is_local(axes_.size(), true);
  for (const int at : shared_) is_local[at] = false;
  Problem whole = sample_;
  whole.blocks = {starts_, is_local};
  Descent descent(whole, Space(whole, axes_), team_, team_.threads);
  return whole.blocks.values_in(0, descent.run(whole.blocks.spread(start), 200).values);
}

std::vector<SampleFitter::Trial> SampleFitter::settled(std::vector<Trial> trials, const std::vector<int>& held) const {
  // Each thread has a copy of the sample.
  constexpr std::size_t most_rows_in_all = 16'000'000;
  const auto threads = std::clamp<std::size_t>(most_rows_in_all / sample_.rows(), 1, team_.threads);
  parallel_for(static_cast<int>(threads), trials.size(), [&](std::size_t at, int) {
    const int starts = trials[at].starts;
    trials[at] = team_.should_stop() ? Trial{trials[at].values} : descend_from(trials[at].values, held);
    trials[at].starts = starts;
  });
  return trials;
}

SampleFitter::Trial SampleFitter::descend_from(const Values& start, const std::vector<int>& held) const {
  Sharing sharing = sharing_at(start);
  for (const int at : held) std::erase(sharing.moving, at);
  const batch::Plan plan(sample_, Space(sample_, sharing.held), starts_, {}, true, sharing.moving);
  const auto engine = batch::make_cpu_engine<double>(plan, 1);
  const batch::Curves curves{.count = members_.size()};
  std::vector<double> memory(batch::Results<double>::bytes(plan.form().columns(), curves.count) / sizeof(double) + 1);
  const auto results = batch::Results<double>::in(memory.data(), plan.form().columns(), curves.count);
  CurveSearch search(plan, 1, CurveSearch::Depth::rough);
  search.stop_unless([&] { return !team_.should_stop(); });
  const batch::ChunkSearch<double> search_chunk = [&](batch::Batch& batch, IndexRange chunk,
                                                      batch::Starts<double>& starts) {
    return search.search(batch, curves, chunk, starts);
  };
  const auto go_on = [&](std::size_t) { return !team_.should_stop(); };
  SharedDescent<double> descent(plan, space_, *engine, curves, results, go_on, 1);
  if (plan.form().shared > 0) {
    descent.run(search_chunk, 30);
  } else {
    engine->run(curves, search_chunk, results, go_on);
  }
  Trial trial{start, 0, 0, 0};
  for (std::size_t group = 0; group < curves.count; ++group) {
    const double cost = results.numbers[plan.form().cost_column() * results.pitch + group];
    trial.cost += std::isfinite(cost) ? cost : 0;
    trial.lost += std::isfinite(cost) ? 0 : 1;
  }
  if (trial.lost == curves.count || team_.has_stopped()) return {start};
  if (plan.form().shared > 0) trial.cost = descent.cost();
  trial.tolerance = 0.1 * trial.cost / static_cast<double>(sample_.rows()) + 1e-22 * sample_.response_squares();
  for (int slot = 0; slot < plan.form().parameters; ++slot) {
    const int shared = slot - plan.form().free;
    const bool is_shared = shared >= 0 && shared < plan.form().shared;
    const double value = is_shared ? descent.values()[shared] : results.numbers[slot * results.pitch];
    if (std::isfinite(value)) trial.values[plan.order()[slot]] = space_.wrapped(plan.order()[slot], value);
  }
  return trial;
}

// A symmetry of one curve may not hold for them all, so each change is put to the test. An inexact alias that ties
// on the sample may not on all the curves, so it stays a rival.
void SampleFitter::make_canonical(Trial& best, bool is_rival) const {
  const auto try_change = [&](const Values& values) {
    if (are_alike(values, best.values, 0)) return;
    if (Trial other = descend_from(values); other.ties_with(best)) best = std::move(other);
  };
  const Problem first = group(0);
  Values values = best.values;
  Symmetries symmetries(first, space_, Structure(first, space_), {values, values});
  if (is_rival) symmetries.drop_inexact_aliases();
  if (symmetries.canonicalise(values)) Descent(first, space_, team_).solve_linear(values);
  try_change(values);
  for (const int at : shared_) {
    values = best.values;
    values[at] =
        values[at] < 0 && -values[at] <= space_.high[at] && !grid::is_discrete(axes_[at]) ? -values[at] : values[at];
    try_change(values);
  }
}

// A shared parameter in which the fit is worse between them, or one with a list of values. Otherwise -1.
int SampleFitter::parted_by(const Trial& best, const Trial& other) const {
  if (are_twins(best, other)) return -1;
  const auto difference = [&](int at) {
    const double size = std::abs(best.values[at]) + std::abs(other.values[at]);
    return size > 0 ? std::abs(best.values[at] - other.values[at]) / size : 0;
  };
  Values between = best.values;
  for (const int at : shared_) {
    if (grid::is_discrete(axes_[at]) && difference(at) > 0) return at;
    // No simple ratio, which could land on one of evenly spaced minima.
    between[at] = std::lerp(best.values[at], other.values[at], 0.382);
  }
  const int most = std::ranges::max(shared_, {}, difference);
  for (const int at : shared_) {
    if (difference(at) == 0 || (at != most && roles_[at] > Role::location)) continue;
    const double ridge = descend_from(between, {at}).cost - std::max(best.cost, other.cost);
    if (ridge > 10 * best.tolerance) return at;
  }
  return -1;
}

SampleFitter::Rivalry SampleFitter::rivals_of(const Trial& best, std::vector<Trial> trials) const {
  constexpr std::size_t most_tried = 2 * most_shared_rivals;
  // A minimum that is a good deal worse may still be wide enough to count in a posterior.
  constexpr double most_rise = 30;
  const double unit = unit_rise(best.cost);
  Rivalry found;
  std::vector<Trial> kept;
  std::vector seen{best};
  std::ranges::stable_sort(trials, {}, &Trial::rank);
  for (Trial other : trials) {
    const double reach = found.contender ? most_rise : most_rise + luck();
    if (other.lost > best.lost || !(other.cost <= best.cost + reach * unit)) break;
    if (seen.size() > most_tried || found.rivals.size() == most_shared_rivals) break;
    if (std::ranges::any_of(seen, [&](const Trial& known) { return are_twins(known, other); })) continue;
    seen.push_back(other);
    // Most are the best with a free sign turned round, which needs no descent to see.
    Values turned = other.values;
    for (const int at : shared_) turned[at] = std::copysign(turned[at], best.values[at]);
    if (other.ties_with(best) && are_alike(best.values, turned, 1e-3)) continue;
    make_canonical(other, true);
    const int parting = parted_by(best, other);
    const auto rival_in = [&](int named) {
      SharedRival rival{{}, axes_[named].name, other.cost <= best.cost + about_as_good * unit};
      for (const int at : shared_) rival.values[axes_[at].name] = other.values[at];
      return rival;
    };
    // The steps of a change point have no ridges between them.
    const auto place = std::ranges::find_if(shared_, [&](int at) { return roles_[at] == Role::location; });
    if (parting < 0 && place != shared_.end() && !other.ties_with(best) && !found.contender)
      found.contender = rival_in(*place);
    // Each is counted once, though starts may have ended at its copies, or all along its valley.
    if (parting < 0 || std::ranges::any_of(kept, [&](const Trial& known) { return parted_by(known, other) < 0; }))
      continue;
    kept.push_back(other);
    // An exact tie is a symmetry, and stays one.
    if (!found.contender && std::abs(other.cost - best.cost) > 1e-4 * unit) found.contender = rival_in(parting);
    // A posterior holds a listed parameter at its best value.
    if (other.cost <= best.cost + most_rise * unit && !grid::is_discrete(axes_[parting]))
      found.rivals.push_back(rival_in(parting));
  }
  return found;
}

}  // namespace kernfit::fitting::many
