// Bounded Levenberg-Marquardt, with the linear parameters solved for after each step.
#pragma once

#include "fit/problem/space.hpp"
#include "fit/solve/linearizer.hpp"
#include "fit/solve/team.hpp"

namespace kernfit::fitting {

struct Solution {
  Values values;
  double cost = INFINITY;
  FitStatus status = FitStatus::not_polished;
};

// Each thread needs its own copy. The problem and the team must outlive it. `threads` share a long curve.
class Descent {
 public:
  Descent(const Problem& problem, Space space, Team& team, int threads = 1);

  double cost(const Values& values) { return cost_of(problem_, model_, values, threads_); }
  // Gives the linear parameters their least-squares values within their bounds, and returns about the cost there.
  double solve_linear(Values& values);

  // The result costs no more than the start.
  Solution run(Values start, int most_iterations);
  // Runs to the end, and searches along each axis to get past jumps, kinks and plateaus.
  Solution finish(Values start);

 private:
  Solution descend(Values start, int most_iterations);
  Solution descend_in_stages(Solution best, int stages, int most_iterations);
  const System* linearize(const Values& values);
  Values moved(Values values, std::span<const double> step) const;
  std::pair<Values, Values> room_at(const Values& values, const std::vector<int>& parameters) const;
  bool steps_in_log(int parameter) const { return space_.axes[parameter].log && !space_.is_linear(parameter); }
  std::vector<int> slopeless(const Solution& solution);
  bool coordinate_search(Solution& solution, const std::vector<int>& parameters);

  const Problem& problem_;
  Space space_;
  Team& team_;
  int threads_;
  Model model_;
  Linearizer all_slopes_;
  Linearizer linear_slopes_;
  double data_norm_;
  // For now: how far the corner of the absolute loss is rounded, or the barrier of counts.
  double smoothing_ = 0;
};

}  // namespace kernfit::fitting
