// Bounded Levenberg-Marquardt, with the linear parameters solved for after each step.
#pragma once

#include "fit/polish/linearizer.hpp"
#include "fit/polish/space.hpp"
#include "fit/polish/team.hpp"

namespace kernfit::fitting {

struct Solution {
  Values values;
  double cost = INFINITY;
  FitStatus status = FitStatus::not_polished;
};

// Each thread needs its own copy. The problem and the team must outlive it.
class Descent {
 public:
  Descent(const Problem& problem, Space space, Team& team);

  FitLoss loss() const { return problem_.loss; }
  double cost(const Values& values) { return scorer_.cost(values); }
  // Gives the linear parameters their least-squares values within their bounds, and returns about the cost there.
  double solve_linear(Values& values);

  // The result costs no more than the start.
  Solution run(Values start, int most_iterations);
  // Runs to the end, and feels its way past jumps, kinks and plateaus.
  Solution finish(Values start);

 private:
  double smoothed_cost(const Values& values);
  Solution descend(Values start, int most_iterations);
  const LeastSquares* linearize(const Values& values);
  Values moved(Values values, std::span<const double> step) const;
  std::pair<Values, Values> room_at(const Values& values, const std::vector<int>& parameters) const;
  bool steps_in_log(int parameter) const { return space_.axes[parameter].log && !space_.is_linear(parameter); }
  std::vector<int> slopeless(const Solution& solution);
  bool feel_around(Solution& solution, const std::vector<int>& parameters);

  const Problem& problem_;
  Space space_;
  Team& team_;
  Scorer scorer_;
  formula::Evaluator model_;
  Linearizer all_slopes_;
  Linearizer linear_slopes_;
  double data_norm_ = 0;
  // How far the corner of the absolute loss is rounded, for now.
  double smoothing_ = 0;
};

}  // namespace kernfit::fitting
