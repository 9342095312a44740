// The search of one curve or many. Every curve gets a few starts, and those that stay in doubt get more, in stages.
#pragma once

#include <functional>

#include "fit/search/prior.hpp"
#include "fit/search/schedule.hpp"
#include "fit/solve/batch.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {

struct SearchEffort {
  // For a curve, at first and in all.
  int first_starts = Schedule::kinds;
  int most_starts = Schedule::kinds;
  // How many must reach the best minimum.
  int wanted_hits = 3;
  // Of a descent. Lanes wait for the slowest, and most models need no more than this.
  int steps = 15;
  // A thorough search quadruples its starts from stage to stage, and goes on from its best minimum in every way. A
  // thrifty one doubles them, goes on in one way, and in the end asks only that two starts agree.
  bool is_thorough = true;
  // How many stages of bare starts come before the first.
  int bare_stages = 0;
  // The starts of each kind in one job. A job has a fixed cost on the host, which cheap starts should share.
  int depth = 1;
  // Of integrations, for a curve. How many a start takes cannot be foreseen, so later stages are cut to fit.
  double most_steps = INFINITY;
};

class MultiStart {
 public:
  // The plan and the structure must outlive it.
  MultiStart(const batch::Plan& plan, const Structure& structure, int threads);

  // Optional: whether to go on, how many times the usual hits a curve's cost calls for, and a look at where each start
  // ended.
  std::function<bool()> may_go_on;
  std::function<double(const batch::Finding&)> suspicion;
  std::function<void(const batch::Finding&)> on_start;

  // Searches the curves that `targets` name. With `goes_on`, their findings are filled already, and are added to.
  // Returns false if it was interrupted.
  bool run(batch::Batch& batch, std::span<const batch::Job> targets, const SearchEffort& effort, bool goes_on = false);
  // For each target.
  batch::Findings& findings() { return best_; }
  // What the last curve in doubt was given.
  int starts() const { return starts_; }

  // Rough time for a start on one curve, in additions.
  static double start_effort(const batch::Plan& plan, const Structure& structure);

 private:
  using Opening = std::vector<batch::Round> (Schedule::*)(int) const;

  // `fan` jobs for each curve in doubt. Returns false if it was interrupted.
  bool run_stage(batch::Batch& batch, std::span<const batch::Job> targets, const Schedule& schedule, Opening opening,
                 std::size_t fan, const SearchEffort& effort);
  void drop_settled(const SearchEffort& effort, bool is_first);
  // `fan` jobs for each curve in doubt.
  void launch(batch::Batch& batch, std::span<const batch::Job> targets, const std::vector<batch::Round>& rounds,
              std::size_t fan, bool resumes);
  void merge(std::size_t target, const batch::Finding& found, bool counts);
  bool is_settled(std::size_t target, const SearchEffort& effort, bool is_first) const;

  const batch::Plan& plan_;
  const Structure& structure_;
  int threads_;
  batch::Findings best_;
  batch::Findings found_;
  std::vector<batch::Job> jobs_;
  std::vector<u32> in_doubt_;
  // Whether the last stage lowered a target's cost.
  std::vector<unsigned char> has_gained_;
  int starts_ = 0;
  // Of integrations so far, for a curve in doubt.
  double steps_ = 0;
  // Used so far. While it is 0, nothing is known of any target.
  u32 draws_ = 0;
};

// The bounds of a search, in which a phase may go round.
std::vector<batch::Bounds<double>> search_bounds(const batch::Plan& plan, const Prior& prior);

// The host does so little for each job that a thread needs this many.
constexpr std::size_t jobs_per_part = 4096;

}  // namespace kernfit::fitting
