// The most mass that the shared parameters can have while one of them is held.
//
// Another mode seldom has the fit's sigma, or the fit's value of anything else.
#pragma once

#include "fit/infer/posterior/setting.hpp"

namespace kernfit::fitting::sampling {

// At a point of the shared parameters, by Laplace's approximation in every curve.
struct RoughMass {
  Values values;
  double cost = INFINITY;
  // Half the slopes of the cost of the curves' modes, and the triangle of its curvature.
  Values slopes;
  Values information;
  // A parameter that has no bound, and has run far from the fit in most of the curves, or -1.
  int escaped = -1;
  // Without the modes' volumes.
  double density_cost = 0;
  // How much too high the cost may be.
  double doubt = 0;
};
using RoughMassAt = std::function<RoughMass(const Values&)>;

class SharedProfile {
 public:
  SharedProfile(const Setting& setting, const Values& fitted, RoughMassAt mass_at);

  // It gives up on a value that cannot come near the fit.
  RoughMass at(int held, double value) const;
  const RoughMass& at_fit() const { return fitted_; }

 private:
  bool is_sigma(int parameter) const { return std::ranges::count(setting_.sigmas, setting_.shared[parameter]) > 0; }
  // Returns what the step should gain.
  double find_step(const RoughMass& from, int held, Values& step) const;
  Values moved(Values values, const Values& step, double share) const;

  const Setting& setting_;
  RoughMassAt mass_at_;
  RoughMass fitted_;
};

}  // namespace kernfit::fitting::sampling
