// The box in which parameters may move, and what is known of each.
#pragma once

#include <vector>

#include "fit/problem.hpp"

namespace kernfit::fitting {

struct Space {
  // An axis's ends may be infinite.
  Space(const Problem& problem, std::vector<Axis> all_axes);

  std::vector<Axis> axes;
  Values low;
  Values high;
  // The parameters that the polish moves.
  std::vector<int> free;
  // Those of them that can be solved for, all at once.
  std::vector<int> linear;
  // Those of them that move a jump, which no slope reveals.
  std::vector<int> jumpy;

  bool is_linear(int parameter) const;
  bool is_bounded(int parameter) const { return std::isfinite(low[parameter]) && std::isfinite(high[parameter]); }
  // How much the value would change over the whole axis, at its pace at `value`. Without bounds it is a guess.
  double span_at(int parameter, double value) const;
  Space holding(int parameter) const;
};

}  // namespace kernfit::fitting
