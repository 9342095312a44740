#include "fit/search/multi_start.hpp"

#include <numeric>
#include <utility>

namespace kernfit::fitting {

using batch::Finding;
using batch::Round;

std::vector<batch::Bounds<double>> search_bounds(const batch::Plan& plan, const Prior& prior) {
  const Space& space = plan.space();
  std::vector<batch::Bounds<double>> bounds;
  for (const int at : std::span(plan.order()).first(plan.form().free)) {
    batch::Bounds<double>& own = bounds.emplace_back(batch::Bounds<double>{space.low[at], space.high[at], 0, 3});
    const double width = space.high[at] - space.low[at];
    if (space.periods[at] > 0 || prior.reach_of(at) > 0) {
      own.span = std::min(width, space.periods[at] > 0 ? space.periods[at] : prior.reach_of(at));
      own.span_per_value = 0;
    } else if (space.is_bounded(at) && !space.axes[at].log) {
      own.span = width;
      own.span_per_value = 0;
    }
    if (space.goes_round(at)) own = {-INFINITY, INFINITY, own.span, 0};
  }
  return bounds;
}

MultiStart::MultiStart(const batch::Plan& plan, const Structure& structure, int threads)
    : plan_(plan),
      structure_(structure),
      threads_(threads),
      best_(plan.form().parameters),
      found_(plan.form().parameters) {}

double MultiStart::start_effort(const batch::Plan& plan, const Structure& structure) {
  return plan.effort_of(Schedule(plan, structure, SearchEffort().steps).fresh(1));
}

bool MultiStart::run(batch::Batch& batch, std::span<const batch::Job> targets, const SearchEffort& effort,
                     bool goes_on) {
  const Schedule schedule(plan_, structure_, effort.steps);
  best_.resize(targets.size());
  has_gained_.resize(targets.size());
  in_doubt_.resize(targets.size());
  std::iota(in_doubt_.begin(), in_doubt_.end(), 0);
  starts_ = 0;
  steps_ = 0;
  draws_ = goes_on ? 1 : 0;
  for (int stage = 0; stage < effort.bare_stages && !in_doubt_.empty(); ++stage) {
    if (!run_stage(batch, targets, schedule, &Schedule::bare, 1, effort)) return false;
    drop_settled(effort, stage == 0);
  }
  for (int wanted = effort.first_starts; !in_doubt_.empty() && starts_ < effort.most_starts;
       wanted *= effort.is_thorough ? 4 : 2) {
    const bool is_first = starts_ == 0;
    const double affordable = steps_ > 0 ? (effort.most_steps / steps_ - 1) * starts_ : INFINITY;
    if (affordable < effort.first_starts) break;
    const auto count = static_cast<int>(std::min<double>(std::min(wanted, effort.most_starts - starts_), affordable));
    const std::size_t fan = divide_up(count, Schedule::kinds * effort.depth);
    if (!run_stage(batch, targets, schedule, &Schedule::fresh, fan, effort)) return false;
    drop_settled(effort, is_first);
  }
  return true;
}

bool MultiStart::run_stage(batch::Batch& batch, std::span<const batch::Job> targets, const Schedule& schedule,
                           Opening opening, std::size_t fan, const SearchEffort& effort) {
  for (const u32 target : in_doubt_) has_gained_[target] = 0;
  std::vector<Round> rounds;
  for (int kind = 0; kind < Schedule::kinds; ++kind) {
    for (int start = 0; start < effort.depth; ++start)
      std::ranges::copy((schedule.*opening)(kind), std::back_inserter(rounds));
    // A job reports only the best of its starts, so each needs its own if they are all to be seen.
    if (!on_start && kind + 1 < Schedule::kinds) continue;
    if (may_go_on && !may_go_on()) return false;
    launch(batch, targets, std::exchange(rounds, {}), fan, false);
  }
  starts_ += static_cast<int>(fan) * Schedule::kinds * effort.depth;
  const int onward_kinds = fan == 1 ? 0 : effort.is_thorough ? Schedule::kinds : 1;
  for (int kind = 0; kind < onward_kinds; ++kind) {
    if (may_go_on && !may_go_on()) return false;
    launch(batch, targets, schedule.onward(kind, effort.is_thorough), divide_up<std::size_t>(fan, 2), true);
  }
  return true;
}

void MultiStart::drop_settled(const SearchEffort& effort, bool is_first) {
  std::vector<unsigned char> stays(in_doubt_.size());
  in_parts(threads_, stays.size(), jobs_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at)
      stays[at] = is_settled(in_doubt_[at], effort, is_first) ? 0 : 1;
  });
  std::size_t kept = 0;
  for (std::size_t at = 0; at < stays.size(); ++at) {
    in_doubt_[kept] = in_doubt_[at];
    kept += stays[at];
  }
  in_doubt_.resize(kept);
}

void MultiStart::launch(batch::Batch& batch, std::span<const batch::Job> targets, const std::vector<Round>& rounds,
                        std::size_t fan, bool resumes) {
  constexpr std::size_t most_jobs = 1 << 19;
  u32 draws = 0;
  for (const Round& round : rounds) draws += round.draws;
  const std::size_t slice = std::max<std::size_t>(most_jobs / fan, 1);
  for (std::size_t first = 0; first < in_doubt_.size(); first += slice) {
    const std::span<const u32> own = std::span(in_doubt_).subspan(first, std::min(slice, in_doubt_.size() - first));
    jobs_.resize(own.size() * fan);
    found_.resize(jobs_.size());
    in_parts(threads_, jobs_.size(), jobs_per_part, [&](IndexRange part) {
      for (std::size_t at = part.begin; at < part.end; ++at) {
        jobs_[at] = targets[own[at / fan]];
        jobs_[at].first_draw += draws_ + static_cast<u32>(at % fan) * draws;
        if (resumes) found_.assign(found_[at], best_[own[at / fan]]);
      }
    });
    batch.search(rounds, jobs_, resumes, found_);
    in_parts(threads_, own.size(), jobs_per_part, [&](IndexRange part) {
      for (std::size_t at = part.begin * fan; at < part.end * fan; ++at) {
        if (draws_ == 0 && at % fan == 0)
          best_.assign(best_[own[at / fan]], found_[at]);
        else
          merge(own[at / fan], found_[at], !resumes);
      }
    });
    for (std::size_t at = 0; plan_.form().is_integrated && at < found_.size(); ++at)
      steps_ += found_[at].steps / static_cast<double>(in_doubt_.size());
    for (std::size_t at = 0; on_start && at < found_.size(); ++at) on_start(found_[at]);
  }
  draws_ += static_cast<u32>(fan) * draws;
}

// A job that went on from the best minimum is no witness to it.
void MultiStart::merge(std::size_t target, const Finding& found, bool counts) {
  Finding& best = best_[target];
  const Finding& lower = found.cost < best.cost ? found : best;
  const Finding& higher = found.cost < best.cost ? best : found;
  const bool ties = higher.cost <= lower.cost + lower.tolerance;
  const bool gains = !ties && found.cost < best.cost;
  const double hits = gains ? found.hits : best.hits + (ties && counts ? found.hits : 0);
  double rival = INFINITY;
  for (const double cost : {best.rival_cost, found.rival_cost, higher.cost}) {
    if (cost > lower.cost + lower.tolerance) rival = std::min(rival, cost);
  }
  if (found.cost < best.cost) best_.assign(best, found);
  best.hits = hits;
  best.rival_cost = rival;
  if (gains) has_gained_[target] = 1;
}

bool MultiStart::is_settled(std::size_t target, const SearchEffort& effort, bool is_first) const {
  // In tolerances, which are a tenth of the rise at one standard error. Where one minimum is this close to another,
  // noise has made them, and may have made more.
  constexpr double near = 160;
  constexpr int thrifty_starts = 45;
  const Finding& best = best_[target];
  if (best.samples == 0) return true;
  if (!effort.is_thorough && starts_ >= thrifty_starts) return best.hits >= 2 && has_gained_[target] == 0;
  const bool is_crowded = best.rival_cost < best.cost + near * best.tolerance;
  const double share = std::max(is_crowded ? 5.0 : 1.0, suspicion ? suspicion(best) : 1);
  return best.hits >= effort.wanted_hits * share && (is_first || has_gained_[target] == 0);
}

}  // namespace kernfit::fitting
