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

template <class Value>
KERNFIT_INLINE Term<Value> squares_term(Value model, Value response, Value weight) {
  const Value pull = (model - response) * weight * weight;
  return {(model - response) * pull, pull, weight * weight};
}

// Below a millionth of a count, the deviance goes on as a parabola. A model that starts below zero is then led back.
template <class Value>
KERNFIT_INLINE Term<Value> poisson_term(Value model, Value count) {
  using L = Lanes<Value>;
  const Value zero = L::of(0);
  const Value one = L::of(1);
  const Value floor = L::of(1e-6);
  const Value mean = L::select(model < floor, floor, model);
  const Value ratio = L::select(count > zero, mean * L::reciprocal(count), one);
  const Value half = L::select(count > zero, count * (ratio - one - L::log(ratio)), mean);
  const Value curvature = L::reciprocal(mean);
  const Value beyond = (model - mean) * (model + mean - count - count) * curvature;
  return {half + half + beyond, (model - count) * curvature, curvature};
}

// A sample's part of Pearson's chi-square.
template <class Value>
KERNFIT_INLINE Value pearson_term(Value model, Value count) {
  return (model - count) * poisson_term(model, count).pull;
}

// These two reweight the squares by the parabola that touches the loss from above.
template <class Value>
KERNFIT_INLINE Term<Value> huber_term(Value residual, Value weight, Value corner) {
  const Value size = Lanes<Value>::abs(residual);
  const Value capped = Lanes<Value>::select(size > corner, corner, size);
  const Value share = corner / at_least(size, corner) * weight;
  return {capped * (size + size - capped), residual * share, weight * share};
}

template <class Value>
KERNFIT_INLINE Term<Value> absolute_term(Value residual, Value weight, Value corner) {
  const Value size = Lanes<Value>::sqrt(residual * residual + corner * corner);
  const Value share = weight / (size + size);
  return {size, residual * share, weight * share};
}

// With `is_solved`, the cost is a parabola in the linear parameters, for a projection to solve. For counts that is
// Mighell's chi-square (1999), whose mean is unbiased however few they are.
template <class Value>
KERNFIT_INLINE Term<Value> term_of(Loss loss, bool is_solved, Value corner, Value model, Value response, Value weight) {
  using L = Lanes<Value>;
  if (loss == Loss::huber && !is_solved) return huber_term((model - response) * weight, weight, corner);
  if (loss == Loss::absolute && !is_solved) return absolute_term((model - response) * weight, weight, corner);
  if (loss != Loss::poisson) return squares_term(model, response, weight);
  if (!is_solved) return poisson_term(model, response);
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

  KERNFIT_INLINE void add(Loss loss, Value response, Value weight) {
    using L = Lanes<Value>;
    const Value zero = L::of(0);
    const auto is_present = weight != zero;
    const Value square = loss == Loss::poisson ? response : response * weight * response * weight;
    const auto is_sound = is_finite(response) && is_finite(weight) && weight > zero && square >= zero;
    samples = samples + L::select(is_present, L::of(1), zero);
    bad_samples = bad_samples + L::select(is_present && !is_sound, L::of(1), zero);
    squares = squares + L::select(is_present, square, zero);
    magnitudes = magnitudes + L::select(is_present, L::abs(response), zero);
  }
};

}  // namespace kernfit::fitting::batch
