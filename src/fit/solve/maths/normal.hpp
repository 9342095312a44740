// Normal equations in a few unknowns.
#pragma once

#include "fit/solve/maths/lanes.hpp"

namespace kernfit::fitting::batch {

// After a step s, the cost is about cost + 2 slope·s + s·matrix·s. Only the lower triangle is kept.
template <class Value, int Capacity>
struct Normal {
  Value cost;
  Value slope[Capacity];
  Value matrix[triangular(Capacity)];

  template <class Visit>
  KERNFIT_INLINE void with_each(const Normal& other, int count, const Visit& visit) {
    visit(cost, other.cost);
    KERNFIT_EACH(j, count) {
      visit(slope[j], other.slope[j]);
      KERNFIT_EACH(k, j + 1) visit(matrix[entry(j, k)], other.matrix[entry(j, k)]);
    }
  }

  KERNFIT_INLINE auto is_usable(int count) const {
    Value sum = cost;
    KERNFIT_EACH(j, count) sum = sum + matrix[entry(j, j)];
    return is_finite(sum);
  }

  KERNFIT_INLINE Value gain_of(const Value* step, int count) const {
    Value gain = Lanes<Value>::of(0);
    KERNFIT_EACH(j, count) {
      Value half = slope[j];
      KERNFIT_EACH(k, j) half = half + matrix[entry(j, k)] * step[k];
      gain = gain - step[j] * (half + half + matrix[entry(j, j)] * step[j]);
    }
    return gain;
  }
};

// L D Lᵀ of a matrix with something added to its diagonal. An unknown that is frozen, or has no slope, stays out.
template <class Value, int Capacity>
class Factors {
  using L = Lanes<Value>;

 public:
  // `added(j)` gives a Value, and `is_frozen(j)` a Mask.
  template <class Added, class Frozen>
  KERNFIT_INLINE Factors(const Normal<Value, Capacity>& normal, int count, const Added& added,
                         const Frozen& is_frozen) {
    KERNFIT_EACH(j, count) {
      const Value least = normal.matrix[entry(j, j)] * L::of(ridge<typename L::Real>);
      Value pivot = normal.matrix[entry(j, j)] + least + added(j);
      Value scaled[Capacity];
      KERNFIT_EACH(k, j) {
        scaled[k] = normal.matrix[entry(j, k)];
        KERNFIT_EACH(i, k) scaled[k] = scaled[k] - scaled[i] * lower_[entry(k, i)];
        lower_[entry(j, k)] = scaled[k] * inverse_pivots_[k];
        pivot = pivot - scaled[k] * lower_[entry(j, k)];
      }
      const Value inverse = L::reciprocal(at_least(pivot, least));
      inverse_pivots_[j] = L::select(is_frozen(j) || !is_finite(inverse), L::of(0), inverse);
    }
  }

  // Sets `step` to the best one, and returns its gain.
  KERNFIT_INLINE Value solve(const Value* slope, Value* step, int count) const {
    Value gain = L::of(0);
    Value forward[Capacity];
    KERNFIT_EACH(j, count) {
      forward[j] = -slope[j];
      KERNFIT_EACH(k, j) forward[j] = forward[j] - lower_[entry(j, k)] * forward[k];
      step[j] = forward[j] * inverse_pivots_[j];
      gain = gain + forward[j] * step[j];
    }
    KERNFIT_EACH(from_end, count) {
      const int j = count - 1 - from_end;
      KERNFIT_EACH(k, j) step[k] = step[k] - lower_[entry(j, k)] * step[j];
    }
    return gain;
  }

  // Of the unknowns that are in.
  KERNFIT_INLINE Value log_determinant(int count) const {
    Value sum = L::of(0);
    KERNFIT_EACH(j, count) sum = sum - L::log(L::select(inverse_pivots_[j] > L::of(0), inverse_pivots_[j], L::of(1)));
    return sum;
  }

  // An entry on the diagonal of the inverse.
  KERNFIT_INLINE Value variance(int unknown, int count) const {
    Value unit[Capacity];
    Value unused[Capacity];
    KERNFIT_EACH(j, count) unit[j] = L::of(j == unknown ? 1 : 0);
    return solve(unit, unused, count);
  }

 private:
  Value lower_[triangular(Capacity)];
  Value inverse_pivots_[Capacity];
};

}  // namespace kernfit::fitting::batch
