// Changes that the host makes to a curve's head, from what its modes have shown.
#pragma once

#include "fit/infer/posterior/maths/coordinate.hpp"
#include "fit/infer/posterior/target.hpp"

namespace kernfit::fitting::sampling {

template <class Real>
class Origins {
 public:
  explicit Origins(const Target& target);

  // Whether a prior may make a mode of its own, far from the fit, where a parameter without a bound is much wider.
  bool need_second_mode() const;
  // Gives each parameter that has a prior its typical value.
  void start_at_priors(Real* head) const;
  // Lets the open parameters go as far as they could about another head's mode too, unless that has no mass.
  void widen_reach(Real* head, const Real* other) const;
  // How far another head's mode lies in a parameter, with its standard error, as a part of the reach. 0 if it is held.
  double share_of_reach(const Real* head, const Real* other, int j) const;
  // To the point that has these coordinates.
  void move(Real* head, const Real* coordinates) const;

 private:
  Coordinate<double> coordinate_of(const Real* head, int j) const;

  Sizes sizes_;
  std::vector<Limits<double>> limits_;
  // NaN where there is no prior.
  Values typical_;
};

}  // namespace kernfit::fitting::sampling
