// The box in which parameters may move, and what is known of each.
#pragma once

#include <vector>

#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

struct Space {
  // There is an axis for each of the graph's parameters, whose ends may be infinite. With blocks, the members have an
  // entry for each value.
  Space(const Problem& problem, std::vector<Axis> all_axes);

  std::vector<Axis> axes;
  Values low;
  Values high;
  // The parameters that the polish moves, rising.
  std::vector<int> free;
  // Those of them that can be solved for, all at once.
  std::vector<int> linear;
  // Those of them that move a jump, which no slope reveals.
  std::vector<int> jumpy;

  // For each parameter: the period of the model in it, as for a phase, or 0.
  Values periods;

  bool is_linear(int parameter) const;
  bool is_bounded(int parameter) const { return std::isfinite(low[parameter]) && std::isfinite(high[parameter]); }
  // How much the value would change over the whole axis, at its pace at `value`. Without bounds it is a guess.
  double span_at(int parameter, double value) const;
  Space holding(int parameter) const;

  // Whether the parameter is a phase whose range holds a whole turn, or as nearly as -3.14:3.14 does.
  bool goes_round(int parameter) const {
    return periods[parameter] > 0 && high[parameter] - low[parameter] > 0.99 * periods[parameter];
  }
  // For such a phase, the same angle in the turn of its range that is nearest to zero. Any other value stays.
  double wrapped(int parameter, double value) const;
  void wrap_phases(Values& values) const;
};

bool is_periodic(Op op);
Values find_periods(const Problem& problem, const std::vector<int>& free);
// The linear parameters whose curves hold no parameter, if the model is nothing but linear parameters times curves.
std::vector<int> baseline_of(const Problem& problem, const Space& space);
// Free parameters that scale the model if they are all scaled together. Empty if there are none.
std::vector<int> scaling_of(const Problem& problem, const Space& space);

}  // namespace kernfit::fitting
