#include "fit/search/single.hpp"

#include <numeric>
#include <queue>

#include "fit/search/multi_start.hpp"
#include "fit/search/symmetry.hpp"
#include "fit/solve/engine.hpp"

namespace kernfit::fitting {
namespace {

using Solutions = std::vector<Solution>;

// Half is spread evenly, and half is where the fit is worst. An even sample of a long table may hold no row of a narrow
// peak.
Problem worst_rows_sample(const Problem& problem, const std::vector<double>& curve, std::size_t count, int threads) {
  using Ranked = std::pair<double, std::size_t>;
  const std::size_t wanted = count / 2;
  const std::size_t part_size = 8 * rows_per_part;
  std::vector<std::priority_queue<Ranked>> parts(divide_up(problem.rows(), part_size));
  in_parts(threads, problem.rows(), part_size, [&](IndexRange own) {
    std::priority_queue<Ranked>& worst = parts[own.begin / part_size];
    for (std::size_t row = own.begin; row < own.end; ++row) {
      const double closeness = -std::abs(curve[row] - problem.response()[row]) / problem.sigma()[row];
      if (worst.size() == wanted && !(closeness < worst.top().first)) continue;
      if (worst.size() == wanted) worst.pop();
      worst.emplace(closeness, row);
    }
  });
  std::vector<Ranked> all;
  for (std::priority_queue<Ranked>& worst : parts) {
    for (; !worst.empty(); worst.pop()) all.push_back(worst.top());
  }
  std::ranges::sort(all);
  std::vector<std::size_t> rows = problem.spread_rows(wanted);
  for (const Ranked& own : std::span(all).first(wanted)) rows.push_back(own.second);
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return problem.with_rows(rows);
}

DataFacts facts_of(const Problem& problem, const Problem& sample, const Scales& scales) {
  // With fewer, the draws try every frequency.
  constexpr std::size_t least_spectrum_rows = 200;
  const auto [least, most] = std::ranges::minmax(sample.response());
  DataFacts facts{std::max(-least, most), problem.rows(), std::vector<Spectrum>(problem.columns.size())};
  if (facts.height == 0) facts.height = 1;
  if (problem.rows() < least_spectrum_rows) return facts;
  for (const int column : scales.angle_columns()) facts.spectra[column] = {problem.columns[column], problem.response()};
  return facts;
}

class SingleSearch {
 public:
  SingleSearch(const Problem& problem, const Space& space, Team& team, double share)
      : problem_(problem),
        space_(space),
        team_(team),
        share_(share),
        sample_(search_sample(problem, space)),
        structure_(sample_, space),
        scales_(sample_, space, structure_),
        facts_(facts_of(problem, sample_, scales_)),
        rounding_(std::max(1e-26, std::pow(problem.noise(), 2)) * problem.response_squares(team.threads)) {}

  Minima run(const std::vector<Values>& given, const Compute& compute, std::vector<std::string>& notes) {
    const batch::Plan plan(sample_, space_);
    // Additions a second, in f64. Half the most effort is a guess at a job that is long enough to matter.
    const double work = MultiStart::start_effort(plan, structure_) * effort_for(plan, share_).most_starts / 2;
    // A core goes through a simulation sooner than a warp, and few searches need enough starts to make up for that.
    const TimeEstimate estimate{work / 8e9 / team_.threads, problem_.dynamics ? INFINITY : work / 1e11, work};
    run_on_device(compute, estimate, notes, [&](const Device& device) {
      device_ = device;
      found_ = {.device = device.name()};
      found_.ends = search(plan, effort_for(plan, share_), share_ < 1, found_.starts, found_.hits);
    });
    Solutions candidates = lowest_of(found_.ends);
    for (const Values& start : given) candidates.push_back({start});
    found_.solutions = polish(std::move(candidates));
    if (sample_.rows() < problem_.rows() && share_ >= 1) look_at_worst_rows();
    keep_up_with(given);
    if (symmetries_ && !found_.solutions.empty())
      found_.exchangeable = symmetries_->exchangeable(found_.solutions[0].values);
    return std::move(found_);
  }

  std::vector<Minimum> find_ends(int starts) {
    const batch::Plan plan(sample_, space_);
    device_ = choose_device({"cpu", team_.threads}, {});
    const SearchEffort effort =
        structure_.drawn.empty() ? effort_for(plan, 1) : SearchEffort{starts, starts, 6, 30, false};
    std::vector<Minimum> ends = search(plan, effort, true, found_.starts, found_.hits);
    ends.push_back({INFINITY, found_.example});
    return ends;
  }

 private:
  SearchEffort effort_for(const batch::Plan& plan, double share) const {
    if (structure_.drawn.empty()) return {.wanted_hits = 0};
    // In additions: some milliseconds at first, and about a second on two cores at the most. A model of many terms
    // has far more minima, and may take longer.
    const double terms = std::max(1.0, static_cast<double>(structure_.terms.size()) / 2);
    // A simulation's starts are dear, and its minima are many.
    const double budget = problem_.is_integrated() ? 1e11 : 6e9;
    const double each = MultiStart::start_effort(plan, structure_);
    const double first = std::clamp(share * 5e7 / each, 48.0, 384.0);
    const double most = std::clamp(share * budget * terms / each, share < 1 ? first : 240.0, 16000.0);
    return {.first_starts = static_cast<int>(first),
            .most_starts = static_cast<int>(most),
            .wanted_hits = 6,
            .steps = 50,
            .most_steps = share * budget / plan.step_effort()};
  }

  batch::Pools pools_for(const batch::Plan& plan, const SearchEffort& effort, bool is_brief) {
    Prior prior(plan.problem(), space_, structure_, scales_, facts_);
    const bool has_needles =
        std::ranges::any_of(structure_.drawn, [&](int at) { return structure_.roles[at] <= Role::location; });
    batch::Pools pools{.size = structure_.drawn.empty() ? 1U
                               : is_brief               ? std::min(43U * effort.most_starts, 2048U)
                               : has_needles            ? 16384U
                                                        : 4096U,
                       .bounds = search_bounds(plan, prior)};
    const std::size_t width = plan.order().size();
    pools.points.resize(pools.size * width);
    in_parts(team_.threads, pools.size, 256, [&](IndexRange part) {
      Prior own = prior;
      for (std::size_t at = part.begin; at < part.end; ++at) plan.to_slots(own.draw(at), &pools.points[at * width]);
    });
    found_.example = prior.draw(0);
    return pools;
  }

  // Where the starts ended, the lowest first.
  std::vector<Minimum> search(const batch::Plan& plan, const SearchEffort& effort, bool is_brief, int& starts,
                              int& hits) {
    const Stopwatch starting;
    const auto engine = batch::make_engine<double>(plan, batch::Sigmas::column, device_);
    if (device_.gpu) found_.compile_seconds += starting.seconds();
    batch::Batch& batch = engine->hold({.count = 1});
    batch.set_pools(pools_for(plan, effort, is_brief));
    std::vector<Minimum> ends;
    MultiStart multi(plan, structure_, team_.threads);
    multi.may_go_on = [&] { return ends.empty() || !team_.should_stop(); };
    multi.on_start = [&](const batch::Finding& end) {
      if (!std::isfinite(end.cost)) return;
      plan.to_axes(end.values(), ends.emplace_back(Minimum{end.cost}).values);
      space_.wrap_phases(ends.back().values);
    };
    // Many starts can agree on a broad minimum that misses part of the signal.
    multi.suspicion = [&](const batch::Finding& best) {
      Values values;
      plan.to_axes(best.values(), values);
      return !is_brief && has_pattern(plan.problem(), values, (problem_.is_integrated() ? 1e6 : 1e10) * rounding_) ? 10
                                                                                                                   : 1;
    };
    multi.run(batch, std::array{batch::Job{}}, effort);
    starts = multi.starts();
    hits = static_cast<int>(multi.findings()[0].hits);
    tolerance_ = multi.findings()[0].tolerance;
    std::ranges::stable_sort(ends, {}, &Minimum::cost);
    // With fewer rows than parameters the batch fits nothing, but the polish still can.
    if (multi.findings()[0].samples == 0) ends.push_back({0, found_.example});
    return ends;
  }

  bool are_alike(const Values& first, const Values& second, double near) const {
    return std::ranges::all_of(structure_.drawn.empty() ? space_.free : structure_.drawn, [&](int at) {
      const double span = space_.span_at(at, first[at]);
      return std::abs(first[at] - second[at]) <= near * std::min(span, 10 * std::abs(first[at]) + near * span);
    });
  }

  // The lowest few that differ, of those that could be the best or a rival to it.
  Solutions lowest_of(const std::vector<Minimum>& ends) {
    constexpr std::size_t most = 8;
    if (ends.empty()) return {};
    if (share_ >= 1)
      symmetries_.emplace(problem_.sample_with_steps(sample_.rows()), space_, structure_,
                          std::vector{ends[0].values, ends[0].values});
    const bool is_exact = sample_.rows() == problem_.rows() && problem_.loss == FitLoss::squares;
    const double highest = std::max(ends[0].cost + 200 * tolerance_, (is_exact ? 1 : 1.5) * ends[0].cost);
    Solutions kept;
    std::vector<Minimum> seen;
    for (const Minimum& end : ends) {
      if (kept.size() == most || (end.cost > highest && kept.size() >= 3)) break;
      Values canonical = end.values;
      if (symmetries_) symmetries_->canonicalise(canonical);
      const auto is_twin = [&](const Minimum& other) {
        return end.cost <= other.cost + tolerance_ && are_alike(other.values, canonical, 1e-2);
      };
      if (std::ranges::any_of(seen, is_twin)) continue;
      seen.push_back({end.cost, canonical});
      kept.push_back({end.values});
    }
    return kept;
  }

  // Returns whether it moved.
  bool make_canonical(Descent& descent, Solution& solution) const {
    Values values = solution.values;
    if (!symmetries_ || !symmetries_->canonicalise(values)) return false;
    descent.solve_linear(values);
    Solution other = descent.run(std::move(values), 100);
    // An alias ties only to the digits that the file gives its columns. Five standard errors are no tie.
    const double slack = std::min(5e-5, 25 / static_cast<double>(problem_.rows()));
    if (!(other.cost <= solution.cost * (1 + slack) + rounding_)) return false;
    solution = std::move(other);
    return true;
  }

  // A phase that presses on one end of a whole turn goes on from the other.
  Solution finish(Descent& descent, Values start) const {
    Solution solution = descent.finish(std::move(start));
    for (const int at : space_.free) {
      const double value = solution.values[at];
      if (!space_.goes_round(at) || (value != space_.low[at] && value != space_.high[at])) continue;
      Values other = solution.values;
      other[at] = value == space_.low[at] ? space_.high[at] : space_.low[at];
      if (Solution round = descent.finish(std::move(other)); round.cost < solution.cost) solution = std::move(round);
    }
    return solution;
  }

  void for_each(Solutions& solutions, const Problem& rows, const std::function<void(Descent&, Solution&)>& work) const {
    // The threads share either the solutions or the rows.
    const int threads = part_count(rows) > solutions.size() ? 1 : team_.threads;
    parallel_for(threads, solutions.size(), [&](std::size_t at, int) {
      Descent descent(rows, space_, team_, team_.threads / threads);
      work(descent, solutions[at]);
    });
    std::erase_if(solutions, [](const Solution& solution) { return !std::isfinite(solution.cost); });
    std::ranges::stable_sort(solutions, {}, &Solution::cost);
    Solutions kept;
    for (Solution& solution : solutions) {
      const auto is_twin = [&](const Solution& other) {
        return solution.cost <= other.cost * 1.01 + rounding_ && are_alike(other.values, solution.values, 1e-4);
      };
      if (std::ranges::none_of(kept, is_twin)) kept.push_back(std::move(solution));
    }
    solutions = std::move(kept);
  }

  // On ever more of the rows, with ever fewer candidates.
  Solutions polish(Solutions solutions) const {
    const auto descend = [&](Descent& descent, Solution& solution) {
      solution = descent.run(std::move(solution.values), 150);
      make_canonical(descent, solution);
    };
    for_each(solutions, sample_, descend);
    for (std::size_t rows = sample_.rows(); rows < problem_.rows() && !solutions.empty();) {
      // A minimum this much worse on a sample will not be the best on all rows, nor a rival to it.
      const double hopeless = solutions[0].cost * (1 + 16 / std::sqrt(static_cast<double>(rows)));
      std::erase_if(solutions, [&](const Solution& other) { return other.cost > hopeless; });
      rows *= 32;
      if (rows < problem_.rows() / 4) for_each(solutions, problem_.sample(rows), descend);
    }
    finish_all(solutions);
    return solutions;
  }

  void finish_all(Solutions& solutions) const {
    for_each(solutions, problem_, [&](Descent& descent, Solution& solution) {
      if (share_ >= 1) solution = finish(descent, std::move(solution.values));
      // A long descent may have gone on to another copy of the best minimum.
      if (make_canonical(descent, solution)) solution = finish(descent, std::move(solution.values));
      space_.wrap_phases(solution.values);
    });
    // Of costs that differ by rounding, one that is known to be a minimum goes first, and of those, the one with the
    // fewest negative values.
    const auto demerit = [&](const Solution& solution) {
      const bool ties = solution.cost <= solutions[0].cost * (1 + 1e-10 + 10 * problem_.noise()) + rounding_;
      const auto is_negative = [&](int at) { return solution.values[at] < 0 && space_.periods[at] == 0; };
      const bool is_eligible = ties && solution.status == FitStatus::converged;
      return is_eligible ? std::ranges::count_if(space_.free, is_negative) : PTRDIFF_MAX;
    };
    const auto preferred = std::ranges::min_element(solutions, {}, demerit);
    if (preferred != solutions.end()) std::rotate(solutions.begin(), preferred, preferred + 1);
  }

  // Puts a solution first if it is better than the best.
  bool offer(Solutions offered) {
    finish_all(offered);
    Solutions& known = found_.solutions;
    if (offered.empty() || (!known.empty() && !(offered[0].cost < known[0].cost * (1 - 1e-7) - rounding_)))
      return false;
    known.insert(known.begin(), std::move(offered[0]));
    found_.curve.clear();
    return true;
  }

  void look_at_worst_rows() {
    constexpr int most_looks = 6;
    for (int look = 0; look < most_looks && !found_.solutions.empty() && !team_.should_stop(); ++look) {
      if (structure_.drawn.empty() || found_.solutions[0].cost <= rounding_) return;
      const Values best = found_.solutions[0].values;
      found_.curve = Model(problem_).curve(best, team_.threads);
      const batch::Plan plan(worst_rows_sample(problem_, found_.curve, sample_.rows(), team_.threads), space_);
      int starts = 0;
      int hits = 0;
      const std::vector<Minimum> ends = search(plan, effort_for(plan, 0.1), true, starts, hits);
      // Those rows were picked for their misfit, so only a large gain on them means anything.
      const double known = Descent(plan.problem(), space_, team_).run(best, 30).cost;
      if (ends.empty() || !(ends[0].cost < known - 100 * tolerance_) || !offer({{ends[0].values}})) return;
      found_.starts += starts;
      found_.hits = hits;
    }
  }

  // A sample may have missed what a sweep of all the rows saw.
  void keep_up_with(const std::vector<Values>& given) {
    if (given.empty() || share_ < 1) return;
    const double cost = Descent(problem_, space_, team_, team_.threads).cost(given[0]);
    if (found_.solutions.empty() || cost < found_.solutions[0].cost) offer({{given[0]}});
  }

  const Problem& problem_;
  const Space& space_;
  Team& team_;
  double share_;
  Problem sample_;
  Structure structure_;
  Scales scales_;
  DataFacts facts_;
  // A cost below this is rounding.
  double rounding_;
  Device device_;
  double tolerance_ = 0;
  std::optional<Symmetries> symmetries_;
  Minima found_;
};

}  // namespace

bool has_pattern(const Problem& problem, const Values& values, double rounding) {
  std::vector<double> residuals = Model(problem).curve(values);
  for (std::size_t row = 0; row < residuals.size(); ++row)
    residuals[row] = (residuals[row] - problem.response()[row]) / problem.sigma()[row];
  const auto product_at = [&](std::size_t lag) {
    return std::inner_product(residuals.begin() + std::min(lag, residuals.size()), residuals.end(), residuals.begin(),
                              0.0);
  };
  const double correlation = std::max(std::abs(product_at(1)), std::abs(product_at(2))) / product_at(0);
  return product_at(0) > rounding && correlation > 0.1 + 3 / std::sqrt(static_cast<double>(residuals.size()));
}

Problem search_sample(const Problem& problem, const Space& space) {
  // A simulation that goes through every row gains little by fitting fewer.
  if (problem.dynamics && problem.dynamics->stop_share > 0.5) return problem.sample(problem.rows());
  const std::size_t rows = std::max<std::size_t>(1000, 40 * space.free.size());
  return problem.sample(problem.rows() <= rows * 3 / 2 ? problem.rows() : rows);
}

std::vector<Minimum> find_ends(const Problem& problem, const Space& space, int starts) {
  Team alone(1, [] { return true; });
  return SingleSearch(problem, space, alone, 0).find_ends(starts);
}

Minima find_minima(const Problem& problem, const Space& space, const std::vector<Values>& given, const Compute& compute,
                   Team& team, std::vector<std::string>& notes, double share) {
  return SingleSearch(problem, space, team, share).run(given, compute, notes);
}

}  // namespace kernfit::fitting
