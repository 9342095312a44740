// What one sample adds to a cost, and to its normal equations.
#pragma once

#include "fit/solve/maths/lanes.hpp"

namespace kernfit::fitting::batch {

// A sample's cost changes by about 2 pull d + curvature d² when the model there moves by d.
template <class Value>
struct Term {
  Value cost;
  Value pull;
  Value curvature;
};

// Where a robust loss bends.
template <class Value>
struct Corner {
  // Huber's or Cauchy's delta, or how far the corner of the absolute loss is rounded.
  Value size;
  // Whether the curvature is the loss's own, which ends a descent quickly. Otherwise it is that of the parabola that
  // touches the loss from above, which is safe from any start.
  bool is_sharp;
  // If this is above 0, a count of 0 whose mean is below it has no curvature.
  float edge = 0;
  // Whether a count above 0 has its true deviance down to the `deepest_mean`. A search needs no such depth.
  bool is_deep = false;
};

constexpr double least_mean_count = 1e-6;
// A curvature is 1 over the mean, and sums of those must not overflow.
template <class Real>
constexpr double deepest_mean = sizeof(Real) == 4 ? 1e-25 : 1e-250;

// Where a loss is straight, a sample keeps this part of the safe curvature. Damping does the rest.
constexpr double token_curvature = 1e-4;

template <class Value>
KERNFIT_INLINE Term<Value> squares_term(Value model, Value response, Value weight) {
  const Value pull = (model - response) * weight * weight;
  return {(model - response) * pull, pull, weight * weight};
}

// Below the least mean, the deviance goes on as a parabola. A model that starts below zero is then led back.
template <class Value>
KERNFIT_INLINE Term<Value> poisson_term(Value model, Value count, Corner<Value> corner) {
  using L = Lanes<Value>;
  const Value zero = L::of(0);
  const Value one = L::of(1);
  const Value least = L::of(least_mean_count);
  const Value floor = corner.is_deep ? L::select(count > zero, L::of(deepest_mean<typename L::Real>), least) : least;
  const Value mean = L::select(model < floor, floor, model);
  const Value ratio = L::select(count > zero, mean * L::reciprocal(count), one);
  const Value half = L::select(count > zero, count * (ratio - one - L::log(ratio)), mean);
  const Value curvature = L::reciprocal(L::select(model < floor, least, model));
  const Value beyond = (model - mean) * (model + mean - count - count) * curvature;
  return {half + half + beyond, (model - count) * curvature,
          corner.edge > 0 ? L::select(model < L::of(corner.edge) && count == zero, zero, curvature) : curvature};
}

// The weight of successes is 1 over the root of their trials.
template <class Value>
KERNFIT_INLINE Value failures_of(Value successes, Value weight) {
  const Value failures = Lanes<Value>::reciprocal(weight * weight) - successes;
  const Value blur = successes * Lanes<Value>::of(8 * rounding<typename Lanes<Value>::Real>);
  return Lanes<Value>::select(Lanes<Value>::abs(failures) <= blur, Lanes<Value>::of(0), failures);
}

// Successes and failures each count as Poisson's would.
template <class Value>
KERNFIT_INLINE Term<Value> binomial_term(Value model, Value successes, Value weight, Corner<Value> corner) {
  const Term<Value> won = poisson_term(model, successes, corner);
  const Term<Value> lost = poisson_term(failures_of(model, weight), failures_of(successes, weight), corner);
  const Value zero = Lanes<Value>::of(0);
  const Value curvature = won.curvature + lost.curvature;
  return {won.cost + lost.cost, won.pull - lost.pull,
          corner.edge > 0 ? Lanes<Value>::select(won.curvature * lost.curvature == zero, zero, curvature) : curvature};
}

template <class Value>
KERNFIT_INLINE Term<Value> robust_term(Loss loss, Corner<Value> corner, Value residual, Value weight) {
  using L = Lanes<Value>;
  const Value one = L::of(1);
  // The safe curvature, and the part of it that is the loss's own.
  Value cost = one;
  Value share = one;
  Value own = one;
  if (loss == Loss::huber) {
    const Value size = L::abs(residual);
    const Value capped = L::select(size > corner.size, corner.size, size);
    cost = capped * (size + size - capped);
    share = corner.size / at_least(size, corner.size);
    own = L::select(size > corner.size, L::of(0), one);
  } else if (loss == Loss::absolute) {
    cost = L::sqrt(residual * residual + corner.size * corner.size);
    share = L::reciprocal(cost + cost);
    own = L::of(4) * corner.size * share * corner.size * share;
  } else {
    const Value square = residual * residual / (corner.size * corner.size);
    share = L::reciprocal(one + square);
    // The second part is what rounding took from the sum.
    cost = corner.size * corner.size * (L::log(one + square) + (square - ((one + square) - one)) * share);
  }
  const Value curvature = corner.is_sharp ? share * at_least(own, L::of(token_curvature)) : share;
  return {cost, residual * share * weight, weight * curvature * weight};
}

// With `is_solved`, the cost is a parabola in the linear parameters, for a projection to solve. For counts that is
// Mighell's chi-square (1999), whose mean is unbiased however few they are.
template <class Value>
KERNFIT_INLINE Term<Value> term_of(Loss loss, bool is_solved, Corner<Value> corner, Value model, Value response,
                                   Value weight) {
  using L = Lanes<Value>;
  if (loss == Loss::squares || (is_solved && loss != Loss::poisson)) return squares_term(model, response, weight);
  if (loss == Loss::binomial) return binomial_term(model, response, weight, corner);
  if (loss != Loss::poisson) return robust_term(loss, corner, (model - response) * weight, weight);
  if (!is_solved) return poisson_term(model, response, corner);
  const Value one = L::of(1);
  const Value miss = model - response - L::select(response < one, response, one);
  const Value curvature = L::reciprocal(response + one);
  return {miss * miss * curvature, miss * curvature, curvature};
}

// Of the samples that are not missing.
template <class Value>
struct Census {
  Value samples;
  Value bad_samples;
  // The sum of the squared responses, each in its sigmas.
  Value squares;
  // The sum of their magnitudes, which is 0 only if they all are.
  Value magnitudes;
  // The counts that are 0, or all of their trials.
  Value extremes;

  KERNFIT_INLINE void add(Loss loss, Value response, Value weight) {
    using L = Lanes<Value>;
    const Value zero = L::of(0);
    const auto is_present = weight != zero;
    const Value square = is_for_counts(loss) ? response : response * weight * response * weight;
    auto is_sound = is_finite(response) && is_finite(weight) && weight > zero && square >= zero;
    if (loss == Loss::binomial) is_sound = is_sound && failures_of(response, weight) >= zero;
    samples = samples + L::select(is_present, L::of(1), zero);
    bad_samples = bad_samples + L::select(is_present && !is_sound, L::of(1), zero);
    squares = squares + L::select(is_present, square, zero);
    magnitudes = magnitudes + L::select(is_present, L::abs(response), zero);
    if (!is_for_counts(loss)) return;
    const Value least = loss == Loss::binomial ? response * failures_of(response, weight) : response;
    extremes = extremes + L::select(is_present && least == zero, L::of(1), zero);
  }

  // Where a search takes the loss to bend.
  KERNFIT_INLINE Corner<Value> corner(Loss loss, Value delta) const {
    using L = Lanes<Value>;
    return {loss == Loss::absolute ? L::of(1e-5) * L::sqrt(squares / samples) + L::of(1e-18) : delta, false};
  }
};

}  // namespace kernfit::fitting::batch
