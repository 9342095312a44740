// Normal equations in a few unknowns. A Value is a number on the GPU, and on the CPU a vector with a curve in each
// lane.
#pragma once

#include "fit/many/maths/task.hpp"

#ifdef __CUDACC__
#define KERNFIT_EACH(index, count) _Pragma("unroll") for (int index = 0; (index) < (count); ++(index))
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none
#define KERNFIT_EACH(index, count) for (int index = 0; (index) < (count); ++(index))
#endif

namespace kernfit::fitting::many {

// Each back end specialises this, with the types Real and Mask, and: of (a constant), select, any, abs, sqrt and log.
template <class Value>
struct Lanes;

template <class Value>
KERNFIT_INLINE Value at_least(Value value, Value low) {
  return Lanes<Value>::select(value > low, value, low);
}

template <class Value>
KERNFIT_INLINE Value clamped(Value value, Value low, Value high) {
  return Lanes<Value>::select(value < low, low, Lanes<Value>::select(value > high, high, value));
}

template <class Value>
KERNFIT_INLINE auto is_finite(Value value) {
  return Lanes<Value>::abs(value) <= Lanes<Value>::of(sizeof(typename Lanes<Value>::Real) == 4 ? 3.4e38 : 1.79e308);
}

template <class Real>
constexpr double rounding = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;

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
  const Value ratio = L::select(count > zero, mean / count, one);
  const Value half = L::select(count > zero, count * (ratio - one - L::log(ratio)), mean);
  const Value curvature = one / mean;
  const Value beyond = (model - mean) * (model + mean - count - count) * curvature;
  return {half + half + beyond, (model - count) * curvature, curvature};
}

// With `is_solved`, the cost is a parabola in the linear parameters, for the search to solve. For counts that is
// Mighell's chi-square (1999), whose mean is unbiased however few they are.
template <class Value>
KERNFIT_INLINE Term<Value> term_of(const Form& form, bool is_solved, Value model, Value response, Value weight) {
  using L = Lanes<Value>;
  if (!form.is_poisson) return squares_term(model, response, weight);
  if (!is_solved) return poisson_term(model, response);
  const Value one = L::of(1);
  const Value miss = model - response - L::select(response < one, response, one);
  const Value curvature = one / (response + one);
  return {miss * miss * curvature, miss * curvature, curvature};
}

// After a step s, the cost is about cost + 2 slope·s + s·matrix·s. Only the lower triangle is kept.
template <class Value, int Capacity>
struct Normal {
  Value cost;
  Value slope[Capacity];
  Value matrix[Capacity][Capacity];

  template <class Visit>
  KERNFIT_INLINE void with_each(const Normal& other, int count, const Visit& visit) {
    visit(cost, other.cost);
    KERNFIT_EACH(j, count) {
      visit(slope[j], other.slope[j]);
      KERNFIT_EACH(k, j + 1) visit(matrix[j][k], other.matrix[j][k]);
    }
  }

  KERNFIT_INLINE auto is_usable(int count) const {
    Value sum = cost;
    KERNFIT_EACH(j, count) sum = sum + matrix[j][j];
    return is_finite(sum);
  }

  KERNFIT_INLINE Value gain_of(const Value* step, int count) const {
    Value gain = Lanes<Value>::of(0);
    KERNFIT_EACH(j, count) {
      Value half = slope[j];
      KERNFIT_EACH(k, j) half = half + matrix[j][k] * step[k];
      gain = gain - step[j] * (half + half + matrix[j][j] * step[j]);
    }
    return gain;
  }
};

// L D Lᵀ of a matrix with something added to its diagonal. An unknown that is frozen, or has no slope, stays out.
template <class Value, int Capacity>
class Factors {
  using L = Lanes<Value>;

 public:
  // Always added, in parts of the diagonal, so that rounding cannot make a pivot negative.
  static constexpr double ridge = 8 * rounding<typename L::Real>;

  // `added(j)` gives a Value, and `is_frozen(j)` a Mask.
  template <class Added, class Frozen>
  KERNFIT_INLINE Factors(const Normal<Value, Capacity>& normal, int count, const Added& added,
                         const Frozen& is_frozen) {
    KERNFIT_EACH(j, count) {
      const Value least = normal.matrix[j][j] * L::of(ridge);
      Value pivot = normal.matrix[j][j] + least + added(j);
      Value scaled[Capacity];
      KERNFIT_EACH(k, j) {
        scaled[k] = normal.matrix[j][k];
        KERNFIT_EACH(i, k) scaled[k] = scaled[k] - scaled[i] * lower_[k][i];
        lower_[j][k] = scaled[k] * inverse_pivots_[k];
        pivot = pivot - scaled[k] * lower_[j][k];
      }
      const Value inverse = L::of(1) / at_least(pivot, least);
      inverse_pivots_[j] = L::select(is_frozen(j) || !is_finite(inverse), L::of(0), inverse);
    }
  }

  // Sets `step` to the best one, and returns its gain.
  KERNFIT_INLINE Value solve(const Value* slope, Value* step, int count) const {
    Value gain = L::of(0);
    Value forward[Capacity];
    KERNFIT_EACH(j, count) {
      forward[j] = -slope[j];
      KERNFIT_EACH(k, j) forward[j] = forward[j] - lower_[j][k] * forward[k];
      step[j] = forward[j] * inverse_pivots_[j];
      gain = gain + forward[j] * step[j];
    }
    KERNFIT_EACH(from_end, count) {
      const int j = count - 1 - from_end;
      KERNFIT_EACH(k, j) step[k] = step[k] - lower_[j][k] * step[j];
    }
    return gain;
  }

  // An entry on the diagonal of the inverse.
  KERNFIT_INLINE Value variance(int unknown, int count) const {
    Value unit[Capacity];
    Value unused[Capacity];
    KERNFIT_EACH(j, count) unit[j] = L::of(j == unknown ? 1 : 0);
    return solve(unit, unused, count);
  }

 private:
  Value lower_[Capacity][Capacity];
  Value inverse_pivots_[Capacity];
};

}  // namespace kernfit::fitting::many
