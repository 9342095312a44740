// What a row adds to the cost, for the polish.
#pragma once

#include <cmath>

#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

// A count's variance is taken to be at least this.
constexpr double faintest_mean = 1e-100;

// `residual` is in sigmas. `corner` is Huber's or Cauchy's delta, or how far the corner of the absolute loss is
// rounded.
inline double residual_cost(FitLoss loss, double residual, double corner) {
  if (loss == FitLoss::absolute) return corner == 0 ? std::abs(residual) : std::hypot(residual, corner);
  if (loss == FitLoss::cauchy) return corner * corner * std::log1p(residual / corner * residual / corner);
  if (loss != FitLoss::huber) return residual * residual;
  const double capped = std::min(std::abs(residual), corner);
  return capped * (2 * std::abs(residual) - capped);
}

// `log_ratio` is that of the mean to the count. NaN if the mean is negative.
inline double deviance_of(double mean, double count, double log_ratio) {
  return mean < 0 ? NAN : 2 * std::abs(count == 0 ? mean : mean - count - count * log_ratio);
}

inline double trials_of(double sigma) { return std::round(sigma * sigma); }

// Of a count with this mean, in units of sigma².
inline double count_variance(FitLoss loss, double mean, double sigma) {
  if (loss == FitLoss::poisson) return std::max(mean, faintest_mean);
  const double chance = mean / trials_of(sigma);
  return std::max(chance, faintest_mean) * std::max(1 - chance, 1e-16);
}

// A row's cost, when its residual moves by d, changes by about 2 slope d + curvature d².
struct Parabola {
  double slope;
  double curvature;
};

// A count of zero taken as a small `barrier`, which keeps its mean off zero. Far below that, the deviance goes on as a
// parabola, so a negative mean is led back.
struct Barrier {
  double cost;
  Parabola parabola;

  Barrier(double mean, double barrier) {
    const double above = std::max(mean, 1e-6 * barrier);
    const double slope = 1 - barrier / above;
    const double curvature = barrier / above / above;
    cost = deviance_of(above, barrier, std::log(above / barrier)) +
           (mean - above) * (2 * slope + curvature * (mean - above));
    parabola = {slope + curvature * (mean - above), std::max(curvature, 1 / above)};
  }
};

// Of a count that may be zero.
inline Parabola count_parabola(double mean, double count, double barrier) {
  if (count == 0) return Barrier(mean, barrier).parabola;
  return {1 - count / mean, 1 / std::max(mean, faintest_mean)};
}

inline Parabola parabola(FitLoss loss, double residual, double model, double sigma, double corner) {
  // Where a loss is straight, a row gets this part of the curvature that would be safe. Damping does the rest.
  constexpr double token_curvature = 1e-4;
  switch (loss) {
    case FitLoss::squares: break;
    case FitLoss::absolute: {
      const double size = std::hypot(residual, corner);
      return {residual / size / 2, std::max(corner / size * corner / size, token_curvature * corner / size) / size / 2};
    }
    case FitLoss::huber:
      if (std::abs(residual) <= corner) break;
      return {std::copysign(corner, residual), token_curvature * corner / std::abs(residual)};
    case FitLoss::cauchy: {
      const double share = 1 / (1 + residual / corner * residual / corner);
      return {residual * share, share};
    }
    case FitLoss::poisson: return {model > 0 ? residual / model : 1, 1 / count_variance(loss, model, sigma)};
    case FitLoss::binomial:
      return {residual / count_variance(loss, model, sigma), 1 / count_variance(loss, model, sigma)};
  }
  return {residual, 1};
}

}  // namespace kernfit::fitting
