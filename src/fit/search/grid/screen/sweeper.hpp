// One process's work on a list of boxes, by bounds where they pay and by the screens elsewhere. It can be stopped at
// any time, and says what is left.
#pragma once

#include "core/stopwatch.hpp"
#include "fit/search/grid/screen/bounding.hpp"
#include "fit/search/grid/screen/screening.hpp"

namespace kernfit::fitting {

class Sweeper {
 public:
  // Called a few times a second with about how many points are left. Returns false to stop.
  using OnProgress = std::function<bool(double)>;

  // All must outlive it. Of `options` it reads `prune` and `precision`.
  Sweeper(const Problem& problem, const Grid& grid, const FitOptions& options, const Device& device, Leaders& leaders,
          OnProgress on_progress);

  // In place of whatever is left.
  void assign(std::vector<grid::Box> boxes);
  // Until nothing is left, or for about so many seconds. Returns false if it was stopped.
  bool work(double seconds);

  std::vector<grid::Box> remaining() const;
  // Of the points that no longer remain, those that were not ruled out.
  u64 evaluated() const { return screening_.points_done() + scored_; }
  const Screening& screening() const { return screening_; }
  double compile_seconds() const { return screening_.compile_seconds() + bounding_.compile_seconds(); }

 private:
  void take_step(double seconds);
  void search(double seconds);
  void advance_search();
  u64 points_settled_by_search() const;
  void end_search();
  void screen_piece(std::vector<grid::Box>& boxes, double seconds);
  void watch_piece();
  void redo(std::vector<grid::Box> boxes);
  void report();

  const Grid& grid_;
  const FitOptions& options_;
  Leaders& leaders_;
  OnProgress on_progress_;
  Probes probes_;
  Problem ordered_;
  Screening screening_;
  Bounding bounding_;

  // Each is taken from the back.
  std::vector<grid::Box> waiting_;
  // The leaves of the search, for the screens.
  std::vector<grid::Box> survivors_;
  std::unique_ptr<Pruning> search_;
  u64 search_points_ = 0;
  u64 job_points_ = 0;
  u64 scored_ = 0;
  double longest_piece_seconds_ = INFINITY;
  Stopwatch since_report_;
};

}  // namespace kernfit::fitting
