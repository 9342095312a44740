// What a row adds to the cost, for the polish.
#pragma once

#include <cmath>

#include "kernfit/fit.hpp"

namespace kernfit::fitting {

// Below this, a count's model is taken by its logarithm.
constexpr double faintest_mean = 1e-100;

// `residual` is in sigmas. `corner` is Huber's delta, or how far the corner of the absolute loss is rounded.
inline double residual_cost(FitLoss loss, double residual, double corner) {
  if (loss == FitLoss::absolute) return corner == 0 ? std::abs(residual) : std::hypot(residual, corner);
  if (loss != FitLoss::huber) return residual * residual;
  const double capped = std::min(std::abs(residual), corner);
  return capped * (2 * std::abs(residual) - capped);
}

// `log_ratio` is that of the mean to the count. NaN if the mean is negative.
inline double deviance_of(double mean, double count, double log_ratio) {
  return mean < 0 ? NAN : 2 * std::abs(count == 0 ? mean : mean - count - count * log_ratio);
}

// A row's cost, when its residual moves by d, changes by about 2 slope d + curvature d².
struct Parabola {
  double slope;
  double curvature;
};

inline Parabola parabola(FitLoss loss, double residual, double model, double corner) {
  // Where a loss is straight, a row gets this part of the curvature that would be safe. Damping does the rest.
  constexpr double token_curvature = 1e-4;
  switch (loss) {
    case FitLoss::absolute: {
      const double size = std::hypot(residual, corner);
      return {residual / size / 2, std::max(corner / size * corner / size, token_curvature * corner / size) / size / 2};
    }
    case FitLoss::huber:
      if (std::abs(residual) <= corner) return {residual, 1};
      return {std::copysign(corner, residual), token_curvature * corner / std::abs(residual)};
    case FitLoss::poisson: return {model > 0 ? residual / model : 1, 1 / std::max(model, faintest_mean)};
    default: return {residual, 1};
  }
}

}  // namespace kernfit::fitting
