#include "fit/many/shared_search.hpp"

#include "core/require.hpp"
#include "fit/many/sample_fitter.hpp"
#include "fit/search/places.hpp"
#include "fit/search/single.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

using Trial = SampleFitter::Trial;

class SharedSearch {
 public:
  SharedSearch(const SampleFitter& fitter, const std::vector<int>& shared, Team& team)
      : fitter_(fitter), sample_(fitter.sample()), space_(fitter.space()), shared_(shared), team_(team) {}

  Sharing search(bool is_small) {
    // A frequency or a place takes more starts to find.
    const bool is_smooth = std::ranges::none_of(shared_, [&](int at) { return fitter_.role_of(at) <= Role::location; });
    if (!is_small) try_ends(find_sources(3, false, is_smooth ? 6 : 48), 2);
    if (is_small || !is_settled()) try_ends(find_sources(8, true, 96), 6);
    return conclude();
  }

  // From the `ends` on a smaller sample, and from a scan along each frequency, place or list.
  Sharing go_on_from(const std::vector<Trial>& ends) {
    std::vector<Trial> distinct;
    for (const Trial& end : ends) {
      const auto twin = std::ranges::find_if(distinct, [&](const Trial& own) { return fitter_.are_twins(own, end); });
      if (twin == distinct.end())
        distinct.push_back(end);
      else
        twin->starts += end.starts;
    }
    trials_ = fitter_.settled(std::move(distinct), shared_);
    const Values best = std::ranges::min(trials_, {}, &Trial::rank).values;
    for (const int at : shared_) std::ranges::move(minima_along(at, best, places_of(at)), std::back_inserter(trials_));
    std::ranges::stable_sort(trials_, {}, &Trial::rank);
    trials_.resize(std::min(trials_.size(), most_descents));
    trials_ = fitter_.settled(std::move(trials_), {});
    for (const int at : shared_) look_closer(at);
    return conclude();
  }

  const std::optional<SharedRival>& contender() const { return contender_; }
  std::vector<Trial> ends() && { return std::move(trials_); }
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
    return static_cast<double>(passes) * (is_linear ? 1 : of_search) * sample_.effort() /
           static_cast<double>(sample_.rows());
  }

 private:
  static constexpr std::size_t most_descents = 12;
  // Where a search with every parameter free ended, the lowest first and no two alike.
  using Source = std::vector<Values>;

  // Starts can agree on a broad minimum that misses part of the signal.
  bool is_settled() const {
    const Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    return hits() >= 3 && best.lost == 0 &&
           !has_pattern(fitter_.group(0), best.values, 1e-16 * sample_.response_squares());
  }

  int hits() const {
    const Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    int count = 0;
    for (const Trial& trial : trials_) count += trial.ties_with(best) ? trial.starts : 0;
    return count;
  }

  // One for each of the first groups, and perhaps a last for all the groups as one. A shared parameter that a group
  // does not feel takes its value from that.
  std::vector<Source> find_sources(std::size_t groups, bool with_all, int starts) const {
    groups = std::min(groups, fitter_.groups());
    std::vector<Source> sources(groups + (with_all ? 1 : 0));
    parallel_for(team_.threads, sources.size(), [&](std::size_t at, int) {
      std::vector<Minimum> kept;
      const int count = team_.should_stop() ? 1 : starts;
      for (const Minimum& end : find_ends(at < groups ? fitter_.group(at) : sample_.sample(300), space_, count)) {
        const auto is_twin = [&](const Minimum& other) {
          return fitter_.are_alike(other.values, end.values, 0.05) && end.cost <= 1.05 * other.cost;
        };
        if (kept.size() < 8 && std::ranges::none_of(kept, is_twin)) kept.push_back(end);
      }
      for (Minimum& end : kept) sources[at].push_back(std::move(end.values));
    });
    for (std::size_t member = 0; member < groups && with_all; ++member) {
      const Problem rows = fitter_.group(member);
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
    std::ranges::move(fitter_.settled(std::move(fresh), {}), std::back_inserter(trials_));
  }

  Values places_of(int at) const {
    const Problem first = fitter_.group(0);
    Values places = space_.axes[at].values;
    const std::size_t count = places_to_resolve(first, space_, at);
    if (places.empty()) places = places_across(first, space_, at, count, count);
    std::ranges::sort(places);
    return places;
  }

  // A scan's local minima. Each has been reached from both of its sides.
  std::vector<Trial> minima_along(int parameter, const Values& through, const Values& places) const {
    std::vector<Trial> scan;
    for (const double place : places) scan.emplace_back(Trial{through}).values[parameter] = place;
    scan = fitter_.settled(std::move(scan), shared_);
    std::vector<Trial> minima;
    for (std::size_t at = 0; at < scan.size(); ++at) {
      const bool is_below_last = at == 0 || scan[at].rank() < scan[at - 1].rank();
      if (is_below_last && (at + 1 == scan.size() || scan[at].rank() <= scan[at + 1].rank()))
        minima.emplace_back(scan[at]).starts = 2;
    }
    return minima;
  }

  // Groups of a few rows put ripples on the cost, which are finer than a scan's steps.
  void look_closer(int parameter) {
    constexpr int count = 33;
    const Values coarse = space_.axes[parameter].values.empty() ? places_of(parameter) : Values();
    if (coarse.empty()) return;
    const Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    const std::ptrdiff_t next = std::ranges::lower_bound(coarse, best.values[parameter]) - coarse.begin();
    const double low = coarse[std::max<std::ptrdiff_t>(next - 2, 0)];
    const double high = coarse[std::min(next + 1, std::ssize(coarse) - 1)];
    Values places;
    for (int at = 0; at < count; ++at) places.push_back(std::lerp(low, high, at / (count - 1.0)));
    std::vector<Trial> lower = minima_along(parameter, best.values, places);
    std::erase_if(lower, [&](const Trial& other) { return best.ties_with(other); });
    std::ranges::move(fitter_.settled(std::move(lower), {}), std::back_inserter(trials_));
  }

  Sharing conclude() {
    Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    if (std::isfinite(best.cost)) fitter_.make_canonical(best);
    Sharing sharing = fitter_.sharing_at(best.values);
    for (const Trial& trial : trials_) sharing.starts += trial.starts;
    sharing.hits = hits();
    if (!std::isfinite(best.cost)) return sharing;
    SampleFitter::Rivalry found = fitter_.rivals_of(best, trials_);
    sharing.rivals = std::move(found.rivals);
    contender_ = std::move(found.contender);
    sharing.is_in_doubt = contender_.has_value();
    return sharing;
  }

  const SampleFitter& fitter_;
  const Problem& sample_;
  const Space& space_;
  const std::vector<int>& shared_;
  Team& team_;
  std::vector<Trial> trials_;
  std::optional<SharedRival> contender_;
};

}  // namespace

Sharing search_sample_of(const SampleFitter& fitter, const std::vector<int>& open, Team& team) {
  return SharedSearch(fitter, open, team).search(false);
}

Sharing scan_sample_of(const SampleFitter& fitter, const std::vector<int>& open, const std::vector<Values>& starts,
                       Team& team) {
  std::vector<Trial> trials(starts.size());
  std::ranges::transform(starts, trials.begin(), [](const Values& start) { return Trial{start}; });
  return SharedSearch(fitter, open, team).go_on_from(fitter.settled(std::move(trials), {}));
}

Sharing find_sharing(const CurveSource& source, const std::vector<Axis>& axes, const std::vector<int>& open,
                     const Values& start, const Shortcut& shortcut, Team& team) {
  constexpr std::size_t growth = 8;
  // Of the largest sample: the rows, for memory's sake, and the additions, which take about a minute on two cores.
  constexpr double most_rows = 4e6;
  constexpr double budget = 5e10;
  const CurveSource::Gathered some = source.gather(source.pick(curves_for_sample));
  require<InputError>(some.problem.rows() > 0, "there are no samples from which to find the shared parameters.");
  const SampleFitter small(some.problem, choose_sample(some.problem, some.groups, source.rows()), axes, open, team);
  if (!start.empty()) return small.sharing_at(small.polished(start));
  SharedSearch first(small, open, team);
  Sharing sharing = first.search(source.rows() < 3000);
  std::optional<SharedRival> contender = first.contender();
  if (!contender && sharing.hits != 1) return sharing;
  if (auto found = small.groups() < source.count() ? shortcut(sharing) : std::nullopt) return std::move(*found);

  const auto curves_in = [&](double rows) {
    const double share = std::min(rows / static_cast<double>(source.rows()), 1.0);
    return static_cast<std::size_t>(share * static_cast<double>(source.count()));
  };
  const std::size_t most = curves_in(std::min(most_rows, budget / first.effort_for_a_row()));
  std::size_t count = small.groups();
  std::vector ends = std::move(first).ends();
  for (bool goes_on = count <= most; goes_on && !team.should_stop(); goes_on = contender && count < most) {
    count = std::min(growth * count, most);
    const auto [problem, groups] = source.gather(source.pick(count));
    GroupRows members = spread_sample(problem, groups, count);
    // Most of an image may have no samples.
    if (members.size() < small.groups()) continue;
    const SampleFitter larger(problem, std::move(members), axes, open, team);
    SharedSearch search(larger, open, team);
    sharing = search.go_on_from(ends);
    contender = search.contender();
    ends = std::move(search).ends();
  }
  // The groups that were left out could decide it either way.
  if (contender && count < source.count()) {
    if (sharing.rivals.empty()) sharing.rivals.push_back(*contender);
    sharing.rivals[0].is_about_as_good = true;
  }
  return sharing;
}

}  // namespace kernfit::fitting::many
