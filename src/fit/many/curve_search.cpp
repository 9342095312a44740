#include "fit/many/curve_search.hpp"

#include "core/random.hpp"

namespace kernfit::fitting::many {
namespace {

using batch::Finding;
using batch::Findings;
using batch::Mark;

double median_of(std::vector<double> values, double otherwise) {
  std::erase_if(values, [](double value) { return !(value > 0) || std::isinf(value); });
  std::ranges::sort(values);
  return values.empty() ? otherwise : values[values.size() / 2];
}

}  // namespace

std::vector<std::size_t> pick_curves(const batch::Curves& curves, std::size_t least) {
  const auto is_wanted = [&](std::size_t curve) {
    return curves.marks == nullptr || curves.marks[curve] != Mark::masked;
  };
  const std::size_t wanted =
      curves.count -
      (curves.marks == nullptr ? 0 : std::count(curves.marks, curves.marks + curves.count, Mark::masked));
  const std::size_t count = std::min(wanted, std::max(least, std::min<std::size_t>(wanted / 128, 512)));
  std::vector<std::size_t> picks;
  for (std::size_t part = 0, curve = 0, passed = 0; part < count; ++part) {
    const std::size_t first = wanted * part / count;
    const std::size_t place = first + random_bits(0, part) % (wanted * (part + 1) / count - first);
    for (; curves.marks != nullptr && (passed < place || !is_wanted(curve)); ++curve)
      passed += is_wanted(curve) ? 1 : 0;
    picks.push_back(curves.marks == nullptr ? place : curve);
  }
  return picks;
}

CurveSearch::CurveSearch(const batch::Plan& plan, int threads, Depth depth)
    : plan_(plan),
      threads_(threads),
      structure_(plan.problem(), plan.space()),
      pool_maker_(plan, structure_, depth == Depth::rough),
      multi_(plan, structure_, threads),
      canonical_(plan.form().parameters),
      proposals_(plan.form().parameters) {
  multi_.suspicion = [this](const Finding& finding) {
    const double excess = noise_.excess(finding);
    return excess > 1.25 ? 8 : excess > 1 ? 2 : 1;
  };
  if (depth == Depth::full) return;
  pools_ = pool_maker_.make(1, threads);
  effort_ =
      structure_.drawn.empty()
          ? effort_for(1)
          : SearchEffort{.first_starts = 3, .most_starts = 21, .wanted_hits = 2, .steps = 20, .is_thorough = false};
}

// A few curves share the effort of a single fit.
SearchEffort CurveSearch::effort_for(std::size_t curves) const {
  if (structure_.drawn.empty()) return {.wanted_hits = 0};
  const double each = MultiStart::start_effort(plan_, structure_) * static_cast<double>(curves);
  const int first = static_cast<int>(std::clamp(3e8 / each, 3.0, 96.0)) / Schedule::kinds * Schedule::kinds;
  const int most = static_cast<int>(std::clamp(1e10 / each, 189.0, 16000.0));
  const double most_steps = 1e11 / plan_.step_effort() / static_cast<double>(std::min<std::size_t>(curves, 100));
  if (first >= 12)
    return {.first_starts = first, .most_starts = most, .wanted_hits = 6, .steps = 50, .most_steps = most_steps};
  // Where starts cost next to nothing, as on a few samples, three would too often agree by chance.
  const int depth = static_cast<int>(std::clamp(5.5e4 / MultiStart::start_effort(plan_, structure_), 1.0, 5.0));
  return {.first_starts = std::max(first, depth * Schedule::kinds),
          .most_starts = most,
          .is_thorough = false,
          .depth = depth,
          .most_steps = most_steps};
}

// Cheap starts take few draws. If all the curves had the same ones, bad luck would strike them all at once. A warp's
// curves still do, as it then reads each draw once.
u32 CurveSearch::first_draw_of(std::size_t curve) const {
  return effort_.depth > 1 ? static_cast<u32>(random_bits(1, curve / 32) >> 36) : 0;
}

double CurveSearch::effort(std::size_t curves) const {
  constexpr double usual_stages = 3;
  const double each =
      plan_.polishes() ? usual_stages * effort_for(curves).first_starts * MultiStart::start_effort(plan_, structure_)
                       : plan_.effort_of(std::array{batch::Round{.draws = static_cast<int>(Grid(grid_axes()).size())}});
  return each * static_cast<double>(curves);
}

bool CurveSearch::learn(const batch::Curves& curves, const std::function<batch::Batch&(const batch::Curves&)>& hold) {
  effort_ = effort_for(curves.count);
  answers_.clear();
  symmetries_.reset();
  branches_.reset();
  noise_ = {};
  const std::vector<std::size_t> pilots = plan_.polishes() ? pick_curves(curves, 16) : std::vector<std::size_t>();
  if (pilots.empty()) return pools_ = pool_maker_.make(1, threads_), true;

  const bool is_stack = curves.responses != nullptr;
  batch::Batch& batch =
      hold(is_stack ? batch::Curves{pilots.size(), curves.responses, curves.sigmas, pilots.data()} : curves);
  targets_.resize(pilots.size());
  for (u32 at = 0; at < pilots.size(); ++at)
    targets_[at] = {is_stack ? at : static_cast<u32>(pilots[at]), pool_maker_.pool_of(pilots[at]), 1U << 30};
  // With no rounds, a search only takes a census.
  batch.set_pools({Values(plan_.form().parameters)});
  batch.search({}, targets_, false, proposals_);
  std::vector<double> heights(pilots.size());
  for (std::size_t at = 0; at < pilots.size(); ++at) heights[at] = 2 * proposals_[at].height;
  height_ = median_of(heights, 1);
  pools_ = pool_maker_.make(height_, threads_);
  if (!search_targets(batch, 0, structure_.drawn.empty() ? effort_ : SearchEffort{24, 72, 3, 40, false})) return false;
  pool_maker_.add_answers(pools_, multi_.findings(), targets_);
  take_answers(multi_.findings());
  look_for_branches(batch);
  effort_.steps = steps_needed(batch);
  effort_.bare_stages = bare_stages(batch);
  return true;
}

bool CurveSearch::search_targets(batch::Batch& batch, std::size_t first_group, const SearchEffort& effort) {
  constexpr std::size_t most_samples = 1 << 23;
  const bool needs_spectra = pool_maker_.needs_spectra();
  Findings& findings = multi_.findings();
  findings.resize(targets_.size());
  // A slice at a time bounds the memory for the samples and the pools.
  for (auto first = targets_.begin(); needs_spectra && first != targets_.end();) {
    const std::size_t past = first->curve + 1 + std::min<std::size_t>(most_samples / plan_.longest_curve(), 8192);
    std::vector<batch::Job> slice(first, std::ranges::lower_bound(first, targets_.end(), past, {}, &batch::Job::curve));
    batch::Pools pools = pool_maker_.make_from_spectra(batch, first_group, slice, height_, threads_);
    pools.bounds = pools_.bounds;
    batch.set_pools(pools);
    MultiStart own(plan_, structure_, threads_);
    own.may_go_on = multi_.may_go_on;
    if (!own.run(batch, slice, {3, 21, 2, effort.steps, false})) return false;
    for (std::size_t at = 0; at < slice.size(); ++at, ++first)
      findings.assign(findings[first - targets_.begin()], own.findings()[at]);
  }
  batch.set_pools(pools_);
  return multi_.run(batch, targets_, effort, needs_spectra);
}

// Short descents are cheaper, unless they stop so far from the minimum that many more curves need another stage.
int CurveSearch::steps_needed(batch::Batch& batch) {
  if (effort_.is_thorough || structure_.drawn.empty()) return effort_.steps;
  const auto share_agreeing = [&](int steps) {
    const Schedule schedule(plan_, structure_, steps);
    std::vector<batch::Round> rounds;
    for (int kind = 0; kind < Schedule::kinds; ++kind)
      std::ranges::copy(schedule.fresh(kind), std::back_inserter(rounds));
    batch.search(rounds, targets_, false, proposals_);
    double agreeing = 0;
    for (std::size_t at = 0; at < targets_.size(); ++at) agreeing += proposals_[at].hits >= Schedule::kinds ? 1 : 0;
    return agreeing / static_cast<double>(targets_.size());
  };
  batch.set_pools(pools_);
  const int longer = 2 * effort_.steps;
  return share_agreeing(longer) > share_agreeing(effort_.steps) + 0.2 ? longer : effort_.steps;
}

// Bare starts cost a third as much or less. They are trusted if most reach the pilots' answers, no three
// agree on anything else that could pass for one, and two hardly ever do. If two never do, they get a second stage.
int CurveSearch::bare_stages(batch::Batch& batch) {
  constexpr std::size_t least_pilots = 128;
  constexpr u32 trials = 8;
  if (structure_.terms.empty() || plan_.form().is_integrated || targets_.size() < least_pilots ||
      effort_.first_starts > Schedule::kinds)
    return 0;
  const Schedule schedule(plan_, structure_, effort_.steps);
  std::array<batch::Round, Schedule::kinds> rounds{};
  for (int kind = 0; kind < Schedule::kinds; ++kind) rounds.at(kind) = schedule.bare(kind)[0];
  std::vector<batch::Job> jobs;
  for (const batch::Job& pilot : targets_) {
    for (u32 trial = 0; trial < trials; ++trial) jobs.push_back({pilot.curve, pilot.pool, trial << 16});
  }
  batch.set_pools(pools_);
  batch.search(rounds, jobs, false, proposals_);
  std::size_t settled = 0;
  std::size_t misled = 0;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    const Finding& answer = multi_.findings()[at / trials];
    const Finding& found = proposals_[at];
    const bool is_wrong = found.cost > answer.cost + 5 * answer.tolerance && noise_.excess(found) <= 1;
    if (is_wrong && found.hits >= Schedule::kinds) return 0;
    misled += is_wrong && found.hits >= 2 ? 1 : 0;
    settled += found.hits >= Schedule::kinds ? 1 : 0;
  }
  if (2 * settled <= jobs.size() || 500 * misled >= jobs.size()) return 0;
  return misled == 0 ? 2 : 1;
}

void CurveSearch::take_answers(const Findings& pilots) {
  noise_ = UsualNoise(pilots, plan_.form().free);
  std::vector<std::pair<double, std::size_t>> misfits;
  for (std::size_t at = 0; at < pilots.size(); ++at) {
    const Finding& own = pilots[at];
    if (std::isfinite(own.cost) && own.height > 0)
      misfits.emplace_back(own.cost / own.samples / own.height / own.height, at);
  }
  std::ranges::sort(misfits);
  for (const auto& [misfit, at] : misfits) plan_.to_axes(pilots[at].values(), answers_.emplace_back());
  // A change that is no symmetry can pass for one at an answer whose terms are idle, so those of most starts come
  // first.
  std::ranges::stable_sort(misfits, std::greater(),
                           [&](const auto& own) { return std::min(pilots[own.second].hits, 6.0); });
  std::vector<Values> surest;
  for (const auto& [misfit, at] : misfits) plan_.to_axes(pilots[at].values(), surest.emplace_back());
  symmetries_.emplace(plan_.problem().sample_with_steps(1000), plan_.space(), structure_, surest);
}

void CurveSearch::look_for_branches(batch::Batch& batch) {
  constexpr std::size_t most_pilots = 32;
  constexpr u32 starts = 12;
  // A lone curve has no others to agree with.
  if (structure_.drawn.empty() || targets_.size() < 2) return;
  std::vector<batch::Job> jobs;
  for (const batch::Job& pilot : std::span(targets_).first(std::min(most_pilots, targets_.size()))) {
    for (u32 start = 0; start < starts; ++start) jobs.push_back({pilot.curve, pilot.pool, (start + 16) << 16});
  }
  batch.set_pools(pools_);
  batch.search(Schedule(plan_, structure_, 2 * effort_.steps).bare(1), jobs, false, proposals_);
  if (symmetries_) branches_ = find_branches(plan_, *symmetries_, multi_.findings(), proposals_, starts);
}

// Each curve keeps the values that the branches share, and takes the others from the pilots.
void CurveSearch::take_one_branch(batch::Batch& batch, const Branches& branches, Findings& findings) {
  const int width = plan_.form().parameters;
  const auto size = static_cast<u32>(branches.points.size() / width);
  batch.set_pools({branches.points, size, true, pools_.bounds});
  moved_.resize(findings.size());
  proposals_.resize(findings.size());
  for (std::size_t at = 0; at < findings.size(); ++at) {
    moved_[at] = {targets_[at].curve, 0, 0};
    proposals_.assign(proposals_[at], findings[at]);
  }
  const batch::Round round{branches.differing, 1, static_cast<int>(size), 4 * effort_.steps, true};
  batch.search({&round, 1}, moved_, true, proposals_);
  batch.set_pools(pools_);
  for (std::size_t at = 0; at < findings.size(); ++at) {
    if (proposals_[at].cost <= findings[at].cost + findings[at].tolerance)
      std::copy_n(proposals_[at].values(), width, findings[at].values());
  }
}

void CurveSearch::make_canonical(batch::Batch& batch, Findings& findings) {
  if (!symmetries_) return;
  std::vector<unsigned char> has_moved(findings.size());
  canonical_.resize(findings.size());
  in_parts(threads_, findings.size(), jobs_per_part, [&](IndexRange own) {
    Values values;
    for (std::size_t at = own.begin; at < own.end; ++at) {
      plan_.to_axes(findings[at].values(), values);
      has_moved[at] = std::isfinite(findings[at].cost) && symmetries_->canonicalise(values) ? 1 : 0;
      plan_.to_slots(values, canonical_[at].values());
    }
  });
  // Without a branch, which would be missed for every other curve.
  std::vector<u32> moved(findings.size());
  std::size_t count = 0;
  for (u32 at = 0; at < findings.size(); count += has_moved[at++]) moved[count] = at;
  moved.resize(count);
  moved_.resize(count);
  proposals_.resize(count);
  in_parts(threads_, count, jobs_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at) {
      moved_[at] = targets_[moved[at]];
      proposals_.assign(proposals_[at], canonical_[moved[at]]);
    }
  });
  batch.search(Schedule(plan_, structure_, effort_.steps).descent(), moved_, true, proposals_);
  in_parts(threads_, moved.size(), jobs_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at) {
      Finding& known = findings[moved[at]];
      if (proposals_[at].cost <= known.cost + 2 * known.tolerance)
        std::copy_n(proposals_[at].values(), plan_.form().parameters, known.values());
    }
  });
}

template <class Real>
bool CurveSearch::search(batch::Batch& batch, const batch::Curves& curves, IndexRange chunk,
                         batch::Starts<Real>& starts) {
  const std::size_t count = chunk.end - chunk.begin;
  const int width = plan_.form().parameters;
  starts.values.resize(count * width);
  starts.marks.assign(count, Mark::masked);
  targets_.resize(count);
  in_parts(threads_, count, jobs_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at)
      targets_[at] = {static_cast<u32>(at), pool_maker_.pool_of(chunk.begin + at), first_draw_of(chunk.begin + at)};
  });
  if (curves.marks != nullptr)
    std::erase_if(targets_,
                  [&](const batch::Job& job) { return curves.marks[chunk.begin + job.curve] == Mark::masked; });
  Findings& findings = multi_.findings();
  if (curves.found != nullptr) {
    findings.resize(count);
    for (std::size_t at = 0; at < count; ++at)
      std::copy_n(curves.found + (chunk.begin + at) * width, width, findings[at].values());
    batch.set_pools(pools_);
    batch.search(Schedule(plan_, structure_, 4 * effort_.steps).descent(), targets_, true, findings);
    make_canonical(batch, findings);
  } else if (plan_.polishes()) {
    if (!search_targets(batch, chunk.begin, effort_)) return false;
    if (branches_) {
      const Branches& branches = *branches_;
      make_canonical(batch, findings);
      take_one_branch(batch, branches, findings);
    }
    make_canonical(batch, findings);
  } else {
    batch.set_pools(pools_);
    batch.search(std::array{batch::Round{~u64{0}, 1, static_cast<int>(pools_.size), 0, true}}, targets_, false,
                 findings);
  }
  in_parts(threads_, targets_.size(), jobs_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at) {
      const Finding& found = findings[at];
      const bool is_uncertain = plan_.polishes() && curves.found == nullptr &&
                                ((effort_.wanted_hits > 0 && found.hits < 2) || noise_.is_far_out(found));
      starts.marks[targets_[at].curve] = is_uncertain ? Mark::uncertain : Mark::plain;
      Real* const start = &starts.values[std::size_t{targets_[at].curve} * width];
      for (int slot = 0; slot < width; ++slot) {
        const double value = found.values()[slot];
        const double inside = plan_.polishes() ? plan_.space().wrapped(plan_.order()[slot], value) : value;
        start[slot] = static_cast<Real>(std::isfinite(found.cost) ? inside : NAN);
      }
    }
  });
  return true;
}

template bool CurveSearch::search(batch::Batch&, const batch::Curves&, IndexRange, batch::Starts<float>&);
template bool CurveSearch::search(batch::Batch&, const batch::Curves&, IndexRange, batch::Starts<double>&);

}  // namespace kernfit::fitting::many
