// How long the screens take: first a guess from the plan, then what they are seen to do.
#pragma once

#include "fit/search/grid/screen/plan.hpp"
#include "grid/box.hpp"
#include "runtime/devices.hpp"

namespace kernfit::fitting {

// For the whole grid, with no bounds.
TimeEstimate estimate_screening(const Problem& problem, const Grid& grid, const FitOptions& options);

class Pace {
 public:
  // The plan must outlive it.
  Pace(const Plan& plan, const FitOptions& options, const Device& device);

  bool is_measured() const { return timed_effort_ > 0; }
  double seconds_for(const grid::Box& box) const;
  // Cuts the last box down to one block of about so many seconds, which stays the last.
  void cut_piece(std::vector<grid::Box>& boxes, double seconds) const;
  void record(const grid::Box& piece, double seconds);
  void forget() { timed_effort_ = timed_seconds_ = 0; }

 private:
  const Plan& plan_;
  double seconds_per_effort_;
  // Sums over the pieces so far, in which the latest count most.
  double timed_effort_ = 0;
  double timed_seconds_ = 0;
};

}  // namespace kernfit::fitting
