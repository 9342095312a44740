// The mean of a parameter's prior, with its range, over the normal error of a fitted value.
#pragma once

#include "fit/infer/posterior/priors.hpp"
#include "formula/tape.hpp"

namespace kernfit::fitting::sampling {

class SmoothedPrior {
 public:
  // `prior` may be null.
  SmoothedPrior(const Axis& axis, const Distribution* prior);

  // Twice its negative logarithm, roughly and but for a constant. It is finite, so that a sum of them can tell one
  // value out of range from two.
  double cost(double value, double error) const;

 private:
  double low_;
  double high_;
  bool is_logarithmic_;
  std::optional<formula::Tape> cost_;
  double typical_ = 0;
  double curvature_ = 0;
};

}  // namespace kernfit::fitting::sampling
