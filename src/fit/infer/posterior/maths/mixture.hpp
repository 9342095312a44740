// A mixture of Student's t densities, which stands in for a posterior when moves are proposed.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"

namespace kernfit::fitting::sampling {

// The first component is broad, and is never fitted. A GPU's kernels have room for fewer.
constexpr int most_components = 33;

// With these degrees of freedom, a density falls off as a whole power: (freedom + distance²)^-(size + 2).
KERNFIT_INLINE constexpr int freedom_for(int size) { return size + 4; }

template <class Value>
KERNFIT_INLINE Value whole_power(Value base, int exponent) {
  Value result = Lanes<Value>::of(1);
  KERNFIT_EACH(bit, 7) {
    if ((exponent >> bit) == 0) break;
    if ((exponent >> bit & 1) != 0) result = result * base;
    base = base * base;
  }
  return result;
}

// `Number` is a Value, or a constant one. An unused component is all zeros.
template <class Number>
struct Component {
  Number* numbers;
  int size;

  KERNFIT_INLINE Number& weight() const { return numbers[0]; }
  // The (size + 2)th root of the weight times the determinant.
  KERNFIT_INLINE Number& height() const { return numbers[1]; }
  KERNFIT_INLINE Number& centre(int j) const { return numbers[2 + j]; }
  KERNFIT_INLINE Number& factor(int j, int k) const { return numbers[2 + size + entry(j, k)]; }

  // Returns the squared distance.
  template <class Value>
  KERNFIT_INLINE Value whiten(const Value* z, Value* white) const {
    Value square = Lanes<Value>::of(0);
    KERNFIT_EACH(j, size) white[j] = z[j] - centre(j);
    KERNFIT_EACH(from_end, size) {
      const int j = size - 1 - from_end;
      Value sum = factor(j, j) * white[j];
      KERNFIT_EACH(k, j) sum = sum + factor(j, k) * white[k];
      white[j] = sum;
      square = square + sum * sum;
    }
    return square;
  }

  // The way back, in place.
  template <class Value>
  KERNFIT_INLINE void colour(Value* point) const {
    KERNFIT_EACH(j, size) {
      KERNFIT_EACH(k, j) point[j] = point[j] - factor(j, k) * point[k];
      point[j] = point[j] * Lanes<Value>::reciprocal(factor(j, j));
    }
    KERNFIT_EACH(j, size) point[j] = point[j] + centre(j);
  }

  // The (size + 2)th root of its part of the density.
  template <class Value>
  KERNFIT_INLINE Value root_at(Value square) const {
    return height() * Lanes<Value>::reciprocal(Lanes<Value>::of(freedom_for(size)) + square);
  }
};

// Returns the cost of the mixture at a point, and sets each component's share of it.
template <int Capacity, class Value>
KERNFIT_INLINE Value mixture_cost(const Value* components, int count, Sizes sizes, const Value* z, Value* shares) {
  using L = Lanes<Value>;
  Value highest = L::of(0);
  KERNFIT_EACH(k, count) {
    const Component<const Value> component{components + k * sizes.component_pitch(), sizes.free};
    Value white[Capacity];
    shares[k] = component.root_at(component.whiten(z, white));
    highest = batch::at_least(shares[k], highest);
  }
  const Value per_highest = L::reciprocal(highest);
  Value sum = L::of(0);
  KERNFIT_EACH(k, count) {
    shares[k] = whole_power(shares[k] * per_highest, sizes.free + 2);
    sum = sum + shares[k];
  }
  const Value per_sum = L::reciprocal(sum);
  KERNFIT_EACH(k, count) shares[k] = shares[k] * per_sum;
  return L::of(-2) * (L::of(sizes.free + 2) * L::log(highest) + L::log(sum));
}

}  // namespace kernfit::fitting::sampling
