// The cost that is usual among many curves, which shows up one whose fit has missed something.
#pragma once

#include <array>
#include <cmath>

#include "fit/solve/batch.hpp"

namespace kernfit::fitting::many {

class UsualNoise {
 public:
  // Nothing stands out.
  UsualNoise() = default;
  // From the fits of a sample of the curves, with `free` parameters.
  UsualNoise(const batch::Findings& sample, int free);

  // The cost over one that about one right fit in fifty exceeds.
  double excess(const batch::Finding& finding) const;
  // Whether it is too high for noise, however that may grow with the signal.
  bool is_far_out(const batch::Finding& finding) const;

 private:
  double freedom_of(const batch::Finding& finding) const;
  // The cost for a degree of freedom, over a power of the curve's height.
  double variance_of(const batch::Finding& finding, int power) const;
  bool is_rounding(const batch::Finding& finding) const;

  int free_ = 0;
  // For noise that is constant, that of counts, and a fixed part of the signal.
  std::array<double, 3> medians_{INFINITY, INFINITY, INFINITY};
  // The ratio of the quartiles.
  std::array<double, 3> spreads_{};
  // The power under which the sample's variances are most alike, and a high one of those.
  int power_ = 0;
  double high_ = INFINITY;
};

}  // namespace kernfit::fitting::many
