// One double at a time, as the interval rules need it.
#pragma once

#include "formula/intervals.hpp"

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
    switch (Function) {
      case Op::negate: return -a;
      case Op::abs: return fabs(a);
      case Op::sqrt: return __dsqrt_rn(a);
      case Op::exp: return exp(a);
      case Op::expm1: return expm1(a);
      case Op::log: return log(a);
      case Op::log1p: return log1p(a);
      case Op::log10: return log10(a);
      case Op::sin: return sin(a);
      case Op::cos: return cos(a);
      case Op::tan: return tan(a);
      case Op::asin: return asin(a);
      case Op::acos: return acos(a);
      case Op::atan: return atan(a);
      case Op::sinh: return sinh(a);
      case Op::cosh: return cosh(a);
      case Op::tanh: return tanh(a);
      case Op::asinh: return asinh(a);
      case Op::acosh: return acosh(a);
      case Op::atanh: return atanh(a);
      case Op::erf: return erf(a);
      case Op::erfc: return erfc(a);
      default: return atan2(a, b);
    }
  }
};

using Intervals = formula::Intervals<Lanes>;
using Range = Intervals::Range;

}  // namespace kernfit::fitting::gpu
