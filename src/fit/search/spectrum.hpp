// A long curve has too many frequencies for random draws to hit one, so its spectrum offers some.
#pragma once

#include <span>
#include <vector>

namespace kernfit::fitting {

struct Spectrum {
  Spectrum() = default;
  // Of `y` against `x`. A `y` that is not finite is left out.
  Spectrum(std::span<const double> x, std::span<const double> y);

  // Of `x`.
  double span = 0;
  // The strongest oscillations, strongest first, each as the radians that it turns over the span.
  std::vector<double> turns;
};

}  // namespace kernfit::fitting
