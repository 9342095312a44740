#include "fit/many/shared_search.hpp"

#include <numeric>

#include "core/random.hpp"
#include "fit/many/curve_search.hpp"
#include "fit/many/shared_descent.hpp"
#include "fit/search/single.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

// Of the responses about their mean, in sigmas.
double signal_of(const Problem& problem, IndexRange rows) {
  const double* const responses = problem.response().data();
  const double mean =
      std::accumulate(responses + rows.begin, responses + rows.end, 0.0) / static_cast<double>(rows.end - rows.begin);
  double sum = 0;
  for (std::size_t row = rows.begin; row < rows.end; ++row)
    sum += std::pow((responses[row] - mean) / problem.sigma()[row], 2);
  return sum;
}

// Most of an image may be background, so every other one is from the quarter that has the most signal.
std::vector<std::vector<std::size_t>> choose_sample(const Problem& problem, const std::vector<u64>& groups,
                                                    std::size_t all_rows) {
  constexpr std::size_t least_groups = 8;
  constexpr std::size_t most_group_rows = 1000;
  const std::size_t count = groups.size() - 1;
  std::vector<std::pair<double, IndexRange>> ranked;
  for (std::size_t at = 0, looked = std::min(count, curves_for_sample); at < looked; ++at) {
    const IndexRange rows{groups[at * count / looked], groups[at * count / looked + 1]};
    if (rows.end > rows.begin) ranked.emplace_back(signal_of(problem, rows), rows);
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, IndexRange>::first);
  std::vector<std::vector<std::size_t>> sample;
  for (std::size_t rows = 0; !ranked.empty() && (sample.size() < least_groups ||
                                                 rows < std::clamp<std::size_t>(all_rows / 64, 800, 16000));) {
    const auto chosen =
        ranked.begin() + random_bits(0, sample.size()) %
                             (sample.size() % 2 == 0 ? divide_up<std::size_t>(ranked.size(), 4) : ranked.size());
    const auto [first, end] = chosen->second;
    ranked.erase(chosen);
    std::vector<std::size_t>& own = sample.emplace_back(std::min(end - first, most_group_rows));
    for (std::size_t at = 0; at < own.size(); ++at) {
      const std::size_t from = (end - first) * at / own.size();
      own[at] = first + from + random_bits(1, at) % ((end - first) * (at + 1) / own.size() - from);
    }
    rows += own.size();
  }
  return sample;
}

std::vector<std::size_t> joined_rows(const std::vector<std::vector<std::size_t>>& groups) {
  std::vector<std::size_t> rows;
  for (const std::vector<std::size_t>& own : groups) rows.insert(rows.end(), own.begin(), own.end());
  return rows;
}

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
  SharedSearch(const Problem& problem, const std::vector<u64>& groups, std::size_t all_rows,
               const std::vector<Axis>& axes, const std::vector<int>& shared, Team& team)
      : problem_(problem),
        axes_(axes),
        shared_(shared),
        team_(team),
        is_small_(all_rows < 3000),
        members_(choose_sample(problem, groups, all_rows)),
        sample_(problem.with_rows(joined_rows(members_))),
        space_(sample_, axes) {
    sample_.derived.clear();
    sample_.tolerance = simulation::search_tolerance / 10;
    for (const std::vector<std::size_t>& rows : members_) starts_.push_back(starts_.back() + rows.size());
  }

  Sharing run(const Values& start) {
    if (!start.empty()) return sharing_at(axes_, shared_, polished(start));
    // A frequency or a place takes more starts to find.
    const Structure structure(sample_, space_);
    const bool is_smooth = std::ranges::none_of(shared_, [&](int at) { return structure.roles[at] <= Role::location; });
    if (!is_small_) try_ends(find_sources(3, false, is_smooth ? 6 : 48), 2);
    if (is_small_ || !is_settled()) try_ends(find_sources(8, true, 96), 6);
    Trial best = std::ranges::min(trials_, {}, &Trial::rank);
    if (std::isfinite(best.cost)) make_canonical(best);
    Sharing sharing = sharing_at(axes_, shared_, best.values);
    sharing.starts = static_cast<int>(trials_.size());
    sharing.hits = hits();
    if (std::isfinite(best.cost)) sharing.rivals = rivals_of(best);
    return sharing;
  }

 private:
  struct Trial {
    // The shared values, with those of the sample's first group.
    Values values;
    double cost = INFINITY;
    double tolerance = 0;
    // The groups that have no finite cost.
    std::size_t lost = SIZE_MAX;

    std::pair<std::size_t, double> rank() const { return {lost, cost}; }
    bool ties_with(const Trial& best) const { return lost <= best.lost && cost <= best.cost + best.tolerance; }
  };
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
    return static_cast<int>(std::ranges::count_if(trials_, [&](const Trial& trial) { return trial.ties_with(best); }));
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
    const std::size_t known = trials_.size();
    for (const Source& source : sources) {
      for (const Values& end : std::span(source).first(std::min(each, source.size()))) trials_.push_back({end});
    }
    parallel_for(team_.threads, trials_.size() - known, [&](std::size_t job, int) {
      if (!team_.should_stop()) trials_[known + job] = descend_from(trials_[known + job].values);
    });
  }

  // All the parameters move together, as in a single fit from a start.
  Values polished(const Values& start) const {
    std::vector<bool> is_local(axes_.size(), true);
    for (const int at : shared_) is_local[at] = false;
    Problem whole = sample_;
    whole.blocks = {starts_, is_local};
    Descent descent(whole, Space(whole, axes_), team_, team_.threads);
    return whole.blocks.values_in(0, descent.run(whole.blocks.spread(start), 200).values);
  }

  Trial descend_from(const Values& start, int held = -1) const {
    Sharing sharing = sharing_at(axes_, shared_, start);
    std::erase(sharing.moving, held);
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
    return descend_from(between, most).cost > std::max(best.cost, other.cost) + 10 * best.tolerance ? most : -1;
  }

  std::vector<SharedRival> rivals_of(const Trial& best) {
    constexpr std::size_t most_tried = 2 * most_shared_rivals;
    // A minimum that is a good deal worse may still be wide enough to count in a posterior.
    constexpr double most_rise = 30;
    const double freedom = static_cast<double>(sample_.rows() + shared_.size() * (members_.size() - 1)) -
                           static_cast<double>(space_.free.size() * members_.size());
    const bool knows_noise = sample_.has_sigma || is_for_counts(sample_.loss);
    const double unit = std::max(best.cost / std::max(freedom, 1.0), knows_noise ? 1.0 : 0.0);
    std::vector<SharedRival> rivals;
    std::vector<Trial> kept;
    std::vector<Values> seen{best.values};
    std::ranges::stable_sort(trials_, {}, &Trial::rank);
    for (Trial other : trials_) {
      if (other.lost > best.lost || !(other.cost <= best.cost + most_rise * unit)) break;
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
      rivals.push_back({{}, axes_[parting].name, other.cost <= best.cost + about_as_good * unit});
      for (const int at : shared_) rivals.back().values[axes_[at].name] = other.values[at];
    }
    return rivals;
  }

  const Problem& problem_;
  const std::vector<Axis>& axes_;
  const std::vector<int>& shared_;
  Team& team_;
  bool is_small_;
  // The rows of each group of the sample.
  std::vector<std::vector<std::size_t>> members_;
  Problem sample_;
  std::vector<u64> starts_{0};
  // With every parameter free.
  Space space_;
  std::vector<Trial> trials_;
};

}  // namespace

Sharing find_sharing(const Problem& problem, const std::vector<u64>& groups, std::size_t all_rows,
                     const std::vector<Axis>& axes, const std::vector<int>& shared, const Values& start, Team& team) {
  std::vector<int> open = shared;
  std::erase_if(open, [&](int at) { return grid::least(axes[at]) == grid::most(axes[at]); });
  return open.empty() ? Sharing{axes} : SharedSearch(problem, groups, all_rows, axes, open, team).run(start);
}

}  // namespace kernfit::fitting::many
