// The scale of a curve's errors, from its residuals. The estimates are those of a single fit.
#pragma once

#include "fit/solve/maths/losses.hpp"

namespace kernfit::fitting::batch {

// Sums over the samples. Residuals are in sigmas.
enum class Statistic {
  // The residuals times the pulls. For counts that is Pearson's chi-square.
  chi_square,
  magnitudes,
  count_up_to_level,
  // The counts above 0 whose mean is below the level, or at the end of what the deviance follows.
  faint_counts,
  faint_failures,
  // Of half the loss's first and second derivatives.
  slope_squares,
  curvatures
};

template <class Value>
KERNFIT_INLINE Value statistic_term(Statistic which, Loss loss, Value level, Value model, Value response,
                                    Value weight) {
  using L = Lanes<Value>;
  const Value one = L::of(1);
  const Value residual = (model - response) * weight;
  if (which == Statistic::magnitudes) return L::abs(residual);
  if (which == Statistic::count_up_to_level) return L::select(residual <= level, one, L::of(0));
  if (which == Statistic::faint_counts || which == Statistic::faint_failures) {
    const Value mean = which == Statistic::faint_counts ? model : failures_of(model, weight);
    const Value count = which == Statistic::faint_counts ? response : failures_of(response, weight);
    return L::select(count > L::of(0) && mean < level + L::of(1e3 * deepest_mean<typename L::Real>), one, L::of(0));
  }
  const Value pull = term_of(loss, false, {level, false}, model, response, weight).pull;
  if (which == Statistic::chi_square) return (model - response) * pull;
  if (which == Statistic::slope_squares) return pull * pull / (weight * weight);
  if (loss == Loss::huber) return L::select(L::abs(residual) <= level, one, L::of(0));
  const Value square = residual * residual / (level * level);
  return (one - square) / ((one + square) * (one + square));
}

// McKean and Schrader's variance, from the two order statistics that bound the median. Each is found by bisection.
template <class Curve, class Value>
KERNFIT_INLINE Value median_variance(Curve& curve, const Value* values, Value samples, Value freedom) {
  using L = Lanes<Value>;
  constexpr double z = 1.959963984540054;
  const Value rank = at_least((freedom + L::of(1) - L::of(z) * L::sqrt(freedom)) * L::of(0.5), L::of(1));
  const Value reach = curve.sum_of(Statistic::magnitudes, values, rank);
  Value width = L::of(0);
  for (int side = 0; side < 2; ++side) {
    const Value wanted = side == 0 ? rank - L::of(0.5) : samples - rank + L::of(0.5);
    Value level = L::of(0);
    Value step = reach;
    for (int halving = 0; halving < 28; ++halving) {
      step = step * L::of(0.5);
      level = L::select(curve.sum_of(Statistic::count_up_to_level, values, level) > wanted, level - step, level + step);
    }
    width = level - width;
  }
  return L::select(freedom > L::of(1), freedom * width * width * L::of(0.25 / z / z), not_a_number<Value>());
}

// What multiplies the inverse of JᵀJ. `delta` is Huber's or Cauchy's.
template <class Curve, class Value>
KERNFIT_INLINE Value residual_variance(Curve& curve, const Value* values, Value cost, Value samples, Value delta) {
  using L = Lanes<Value>;
  const Loss loss = curve.form().loss;
  const Value freedom = samples - L::of(curve.form().free);
  Value variance = (is_for_counts(loss) ? curve.sum_of(Statistic::chi_square, values, delta) : cost) / freedom;
  if (is_robust(loss)) {
    Value share = L::of(0);
    if (loss != Loss::absolute) {
      share = (curve.sum_of(Statistic::curvatures, values, delta) - L::of(curve.form().free)) / freedom;
      variance = curve.sum_of(Statistic::slope_squares, values, delta) / (freedom * share * share);
    }
    const auto is_median = share < L::of(least_curved_share);
    if (L::any(is_median)) variance = L::select(is_median, median_variance(curve, values, samples, freedom), variance);
  }
  return L::select(freedom > L::of(0), variance, not_a_number<Value>());
}

}  // namespace kernfit::fitting::batch
