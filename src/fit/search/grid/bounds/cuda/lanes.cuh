// One double at a time, as the interval rules need it.
#pragma once

#include "formula/ops/device.cuh"
#include "formula/ops/intervals.hpp"

namespace kernfit::fitting::gpu {

using formula::Op;

struct Lanes {
  using Value = double;

  static __device__ __forceinline__ double select(bool test, double yes, double no) { return test ? yes : no; }
  static __device__ __forceinline__ double floor(double x) { return ::floor(x); }
  static __device__ __forceinline__ bool has_sign_bit(double x) { return __double2hiint(x) < 0; }
  static __device__ __forceinline__ double infinity() { return __longlong_as_double(0x7FF0000000000000LL); }
  // PTX defines both with -0 below +0.
  static __device__ __forceinline__ double least(double a, double b) { return fmin(a, b); }
  static __device__ __forceinline__ double most(double a, double b) { return fmax(a, b); }
  static __device__ __forceinline__ double product(double a, double b) { return __dmul_rn(a, b); }

  template <Op Function>
  static __device__ __forceinline__ double call(double a, double b) {
    return formula::gpu::apply<Function>(a, b);
  }
};

using Intervals = formula::Intervals<Lanes>;
using Range = Intervals::Range;

}  // namespace kernfit::fitting::gpu
