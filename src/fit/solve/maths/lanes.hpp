// A Value is a number on the GPU, and on the CPU a vector with a curve in each lane.
#pragma once

#include "fit/solve/maths/task.hpp"

// Unrolled, a GPU keeps small arrays in registers. Large ones would not fit, and would take minutes to compile.
#if defined(__CUDACC__) && defined(KERNFIT_MANY_PARAMETERS)
#define KERNFIT_EACH(index, count) _Pragma("unroll 1") for (int index = 0; (index) < (count); ++(index))
#elif defined(__CUDACC__)
#define KERNFIT_EACH(index, count) _Pragma("unroll") for (int index = 0; (index) < (count); ++(index))
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none
#define KERNFIT_EACH(index, count) for (int index = 0; (index) < (count); ++(index))
#endif

namespace kernfit::fitting::batch {

// Each back end specialises this, with the types Real and Mask, and: of (a constant), select, any, abs, sqrt, log,
// exp, sin, cos, reciprocal, each (a function of numbers, applied lane by lane), and rows (of a table, one for each
// lane, to be indexed).
template <class Value>
struct Lanes;

// The threads that share a piece of work, where there is only one. The GPU's LaneGroup has the same members.
struct OneThread {
  static constexpr int size = 1;

  KERNFIT_INLINE static constexpr int rank() { return 0; }
  template <class Value>
  KERNFIT_INLINE static Value sum(Value part) {
    return part;
  }
  template <class Value>
  KERNFIT_INLINE static Value least(Value own) {
    return own;
  }
  // What each has written is then there for the others.
  KERNFIT_INLINE static void sync() {}
  // The value that the thread of that rank has.
  template <class Value>
  KERNFIT_INLINE static Value from(int, Value own) {
    return own;
  }
};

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

template <class Value>
KERNFIT_INLINE Value infinity() {
  return Lanes<Value>::of(1) / Lanes<Value>::of(0);
}

template <class Value>
KERNFIT_INLINE Value not_a_number() {
  return infinity<Value>() * Lanes<Value>::of(0);
}

template <class Value>
KERNFIT_INLINE auto never() {
  return Lanes<Value>::of(0) > Lanes<Value>::of(1);
}

}  // namespace kernfit::fitting::batch
