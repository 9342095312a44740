#include "fit/many/shared_search.hpp"

#include "fit/many/curve_search.hpp"
#include "fit/many/shared_descent.hpp"
#include "fit/search/places.hpp"
#include "fit/search/single.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

Sharing sharing_at(const std::vector<Axis>& axes, const std::vector<int>& shared, const Values& values) {
  Sharing sharing{axes};
  for (const int at : shared) {
    if (!grid::is_discrete(axes[at])) sharing.moving.push_back(at);
    sharing.held[at] = {.name = axes[at].name, .values = {values[at]}};
  }
  return sharing;
}

class SharedSearch {
 public:
  SharedSearch(const Problem& problem, GroupRows members, const std::vector<Axis>& axes, const std::vector<int>& shared,
               Team& team)
      : problem_(problem),
        axes_(axes),
        shared_(shared),
        team_(team),
        members_(std::move(members)),
        sample_(problem.with_rows(joined_rows(members_))),
        space_(sample_, axes) {
    sample_.derived.clear();
    sample_.tolerance = simulation::search_tolerance / 10;
    for (const std::vector<std::size_t>& rows : members_) starts_.push_back(starts_.back() + rows.size());
  }

  struct Trial {
    // The shared values, with those of the sample's first group.
    Values values;
    double cost = INFINITY;
    double tolerance = 0;
    // The groups that have no finite cost.
    std::size_t lost = SIZE_MAX;
    // How many starts have led here.
    int starts = 1;

    std::pair<std::size_t, double> rank() const { return {lost, cost}; }
    bool ties_with(const Trial& best) const { return lost <= best.lost && cost <= best.cost + best.tolerance; }
  };

  // All the parameters move together, as in a single fit from a start.
  Sharing polish(const Values& start) const {
    std::vector<bool> is_local(axes_.size(), true);
    for (const int at : shared_) is_local[at] = false;
    Problem whole = sample_;
    whole.blocks = {starts_, is_local};
    Descent descent(whole, Space(whole, axes_), team_, team_.threads);
    return sharing_at(axes_, shared_, whole.blocks.values_in(0, descent.run(whole.blocks.spread(start), 200).values));
  }

  Sharing search(bool is_small) {
    // A frequency or a place takes more starts to find.
    const Structure structure(sample_, space_);
    const bool is_smooth = std::ranges::none_of(shared_, [&](int at) { return structure.roles[at] <= Role::location; });
    if (!is_small) try_ends(find_sources(3, false, is_smooth ? 6 : 48), 2);
    if (is_small || !is_settled()) try_ends(find_sources(8, true, 96), 6);
    return conclude();
  }

  // From the `ends` on a smaller sample, the best first, and from a scan along each frequency or place.
  Sharing go_on_from(const std::vector<Trial>& ends) {
    std::vector<Trial> distinct;
    for (const Trial& end : ends) {
      const auto twin =
          std::ranges::find_if(distinct, [&](const Trial& own) { return are_alike(own.values, end.values, 1e-3); });
      twin == distinct.end() ? distinct.push_back(end) : void(twin->starts += end.starts);
    }
    trials_ = settled(std::move(distinct), shared_);
    std::ranges::stable_sort(trials_, {}, &Trial::rank);
    const Values best = trials_[0].values;
    for (const int at : shared_) std::ranges::move(minima_along(at, best), std::back_inserter(trials_));
    std::ranges::stable_sort(trials_, {}, &Trial::rank);
    trials_.resize(std::min(trials_.size(), most_descents));
    trials_ = settled(std::move(trials_), {});
    return conclude();
  }

  // Whether more groups could change which minimum is the best.
  bool is_undecided() const { return is_undecided_; }
  std::vector<Trial> ends() && { return std::move(trials_); }
  std::size_t rows() const { return sample_.rows(); }
  // Of `go_on_from`, for each row, in additions.
  double effort_for_a_row() const {
    // A pass searches each group for its own nonlinear parameters, and a descent takes some passes.
    constexpr double of_search = 30;
    constexpr std::size_t of_descent = 8;
    const bool is_linear = std::ranges::all_of(space_.free, [&](int at) {
      return std::ranges::count(shared_, at) + std::ranges::count(space_.linear, at) > 0;
    });
    std::size_t passes = most_descents * of_descent;
    for (const int at : shared_) passes += places_of(at).size();
    return static_cast<double>(passes) * (is_linear ? 1 : of_search) * sample_.effort() / static_cast<double>(rows());
  }

 private:
  static constexpr std::size_t most_descents = 12;
  // Where a search with every parameter free ended, the lowest first and no two alike.
  using Source = std::vector<Values>;

  Problem group(std::size_t member) const { return problem_.with_rows(members_[member]); }

  // Starts can agree on a broad minimum that misses part of the signal.
  bool is_settled() const {
    const Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    return hits() >= 3 && best.lost == 0 && !has_pattern(group(0), best.values, 1e-16 * sample_.response_squares());
  }

  int hits() const {
    const Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    int count = 0;
    for (const Trial& trial : trials_) count += trial.ties_with(best) ? trial.starts : 0;
    return count;
  }

  bool are_alike(const Values& a, const Values& b, double near) const {
    return std::ranges::all_of(shared_, [&](int at) { return std::abs(a[at] - b[at]) <= near * std::abs(a[at]); });
  }

  // One for each of the first groups, and perhaps a last for all the groups as one. A shared parameter that a group
  // does not feel takes its value from that.
  std::vector<Source> find_sources(std::size_t groups, bool with_all, int starts) const {
    groups = std::min(groups, members_.size());
    std::vector<Source> sources(groups + (with_all ? 1 : 0));
    parallel_for(team_.threads, sources.size(), [&](std::size_t at, int) {
      for (const Minimum& end : find_ends(at < groups ? group(at) : sample_.sample(300), space_, starts)) {
        const auto is_twin = [&](const Values& other) { return are_alike(other, end.values, 0.05); };
        if (sources[at].size() < 8 && std::ranges::none_of(sources[at], is_twin)) sources[at].push_back(end.values);
      }
    });
    for (std::size_t member = 0; member < groups && with_all; ++member) {
      const Problem rows = group(member);
      Linearizer slopes(rows, shared_);
      for (Values& end : sources[member]) {
        const System* system = slopes.at(end, FitLoss::squares);
        for (std::size_t at = 0; system != nullptr && at < shared_.size(); ++at) {
          if (system->column_norm(at) == 0) end[shared_[at]] = sources.back()[0][shared_[at]];
        }
      }
    }
    return sources;
  }

  void try_ends(const std::vector<Source>& sources, std::size_t each) {
    std::vector<Trial> fresh;
    for (const Source& source : sources) {
      for (const Values& end : std::span(source).first(std::min(each, source.size()))) fresh.push_back({end});
    }
    std::ranges::move(settled(std::move(fresh), {}), std::back_inserter(trials_));
  }

  // Each after a descent in all but the `held` parameters.
  std::vector<Trial> settled(std::vector<Trial> trials, const std::vector<int>& held) const {
    parallel_for(team_.threads, trials.size(), [&](std::size_t at, int) {
      const int starts = trials[at].starts;
      trials[at] = team_.should_stop() ? Trial{trials[at].values} : descend_from(trials[at].values, held);
      trials[at].starts = starts;
    });
    return trials;
  }

  Values places_of(int at) const {
    const Problem first = group(0);
    Values places = places_across(first, space_, at, places_to_resolve(first));
    std::ranges::sort(places);
    return places;
  }

  // A scan's local minima. Each has been reached from both of its sides.
  std::vector<Trial> minima_along(int parameter, const Values& through) const {
    std::vector<Trial> scan;
    for (const double place : places_of(parameter)) scan.emplace_back(Trial{through}).values[parameter] = place;
    scan = settled(std::move(scan), shared_);
    std::vector<Trial> minima;
    for (std::size_t at = 0; at < scan.size(); ++at) {
      const bool is_below_last = at == 0 || scan[at].rank() < scan[at - 1].rank();
      if (is_below_last && (at + 1 == scan.size() || scan[at].rank() <= scan[at + 1].rank()))
        minima.emplace_back(scan[at]).starts = 2;
    }
    return minima;
  }

  Sharing conclude() {
    Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    if (std::isfinite(best.cost)) make_canonical(best);
    Sharing sharing = sharing_at(axes_, shared_, best.values);
    for (const Trial& trial : trials_) sharing.starts += trial.starts;
    sharing.hits = hits();
    if (std::isfinite(best.cost)) sharing.rivals = rivals_of(best);
    return sharing;
  }

  Trial descend_from(const Values& start, const std::vector<int>& held = {}) const {
    Sharing sharing = sharing_at(axes_, shared_, start);
    for (const int at : held) std::erase(sharing.moving, at);
    const batch::Plan plan(sample_, Space(sample_, sharing.held), starts_, {}, true, sharing.moving);
    const auto engine = batch::make_cpu_engine<double>(plan, 1);
    const batch::Curves curves{.count = members_.size()};
    std::vector<double> memory(batch::Results<double>::bytes(plan.form().columns(), curves.count) / sizeof(double) + 1);
    const auto results = batch::Results<double>::in(memory.data(), plan.form().columns(), curves.count);
    CurveSearch search(plan, 1, CurveSearch::Depth::rough);
    const batch::ChunkSearch<double> search_chunk = [&](batch::Batch& batch, IndexRange chunk,
                                                        batch::Starts<double>& starts) {
      return search.search(batch, curves, chunk, starts);
    };
    const auto go_on = [](std::size_t) { return true; };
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
    if (trial.lost == curves.count) return {start};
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
  void make_canonical(Trial& best, bool is_rival = false) const {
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

  // The shared parameter in which they differ most, if the fit is worse between them. Otherwise -1.
  int parted_by(const Trial& best, const Trial& other) const {
    if (are_alike(best.values, other.values, 1e-2)) return -1;
    const int most = std::ranges::max(shared_, {}, [&](int at) {
      const double size = std::abs(best.values[at]) + std::abs(other.values[at]);
      return size > 0 && !grid::is_discrete(axes_[at]) ? std::abs(best.values[at] - other.values[at]) / size : 0;
    });
    if (grid::is_discrete(axes_[most])) return -1;
    Values between = best.values;
    for (const int at : shared_) {
      if (!grid::is_discrete(axes_[at])) between[at] = std::lerp(best.values[at], other.values[at], 0.4);
    }
    return descend_from(between, {most}).cost > std::max(best.cost, other.cost) + 10 * best.tolerance ? most : -1;
  }

  std::vector<SharedRival> rivals_of(const Trial& best) {
    constexpr std::size_t most_tried = 2 * most_shared_rivals;
    // A minimum that is a good deal worse may still be wide enough to count in a posterior.
    constexpr double most_rise = 30;
    const double freedom = static_cast<double>(sample_.rows() + shared_.size() * (members_.size() - 1)) -
                           static_cast<double>(space_.free.size() * members_.size());
    const bool knows_noise = sample_.has_sigma || is_for_counts(sample_.loss);
    const double unit = std::max(best.cost / std::max(freedom, 1.0), knows_noise ? 1.0 : 0.0);
    // Each group's own parameters fit some of its noise, by another amount at each minimum. This is five standard
    // deviations of what that does to a difference of costs.
    const double luck = 10 * std::sqrt(static_cast<double>(members_.size() * space_.free.size()));
    std::vector<SharedRival> rivals;
    std::vector<Trial> kept;
    std::vector<Values> seen{best.values};
    std::ranges::stable_sort(trials_, {}, &Trial::rank);
    for (Trial other : trials_) {
      const double reach = is_undecided_ ? most_rise : most_rise + luck;
      if (other.lost > best.lost || !(other.cost <= best.cost + reach * unit)) break;
      if (seen.size() > most_tried || rivals.size() == most_shared_rivals) break;
      if (std::ranges::any_of(seen, [&](const Values& known) { return are_alike(known, other.values, 1e-2); }))
        continue;
      seen.push_back(other.values);
      // Most are the best with a free sign turned round, which needs no descent to see.
      Values turned = other.values;
      for (const int at : shared_) turned[at] = std::copysign(turned[at], best.values[at]);
      if (other.ties_with(best) && are_alike(best.values, turned, 1e-3)) continue;
      make_canonical(other, true);
      const int parting = parted_by(best, other);
      // Each is counted once, though starts may have ended at its copies, or all along its valley.
      if (parting < 0 || std::ranges::any_of(kept, [&](const Trial& known) { return parted_by(known, other) < 0; }))
        continue;
      kept.push_back(other);
      // An exact tie is a symmetry, and stays one.
      is_undecided_ = is_undecided_ || std::abs(other.cost - best.cost) > 1e-4 * unit;
      if (other.cost > best.cost + most_rise * unit) break;
      rivals.push_back({{}, axes_[parting].name, other.cost <= best.cost + about_as_good * unit});
      for (const int at : shared_) rivals.back().values[axes_[at].name] = other.values[at];
    }
    return rivals;
  }

  const Problem& problem_;
  const std::vector<Axis>& axes_;
  const std::vector<int>& shared_;
  Team& team_;
  GroupRows members_;
  Problem sample_;
  std::vector<u64> starts_{0};
  // With every parameter free.
  Space space_;
  std::vector<Trial> trials_;
  bool is_undecided_ = false;
};

}  // namespace

Sharing find_sharing(const SharedJob& job, const std::vector<Axis>& axes, const std::vector<int>& shared,
                     const Values& start, Team& team) {
  constexpr std::size_t growth = 8;
  // Of the largest sample: the rows, for memory's sake, and the additions, which take about a minute on two cores.
  constexpr double most_rows = 4e6;
  constexpr double budget = 5e10;
  std::vector<int> open = shared;
  std::erase_if(open, [&](int at) { return grid::least(axes[at]) == grid::most(axes[at]); });
  if (open.empty()) return {axes};
  SharedSearch first(job.problem, choose_sample(job.problem, job.groups, job.all_rows), axes, open, team);
  if (!start.empty()) return first.polish(start);
  Sharing sharing = first.search(job.all_rows < 3000);
  if (!first.is_undecided()) return sharing;

  const auto curves_in = [&](double rows) {
    const double share = std::min(rows / static_cast<double>(job.all_rows), 1.0);
    return static_cast<std::size_t>(share * static_cast<double>(job.all_curves));
  };
  const std::size_t most = curves_in(std::min(most_rows, budget / first.effort_for_a_row()));
  std::size_t count = std::max<std::size_t>(curves_in(static_cast<double>(first.rows())), 1);
  std::vector ends = std::move(first).ends();
  for (bool goes_on = count <= most; goes_on && !team.should_stop();) {
    count = std::min(growth * count, most);
    const auto fetched = job.fetch ? std::optional(job.fetch(count)) : std::nullopt;
    const Problem& problem = fetched ? fetched->first : job.problem;
    SharedSearch larger(problem, spread_sample(problem, fetched ? fetched->second : job.groups, count), axes, open,
                        team);
    sharing = larger.go_on_from(ends);
    goes_on = larger.is_undecided() && count < most;
    ends = std::move(larger).ends();
  }
  return sharing;
}

}  // namespace kernfit::fitting::many
