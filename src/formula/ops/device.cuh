// The operations on a GPU.
//
// The f64 arithmetic is never contracted, so it has the scorer's bits. The f32 forms take the hardware's shortcuts.
#pragma once

#include "formula/ops/scalar.hpp"

namespace kernfit::formula::gpu {

#define KERNFIT_SHORTCUT(name, instruction)                             \
  __device__ __forceinline__ float name(float a) {                      \
    float result = 0;                                                   \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(a)); \
    return result;                                                      \
  }

KERNFIT_SHORTCUT(quick_sqrt, "sqrt")
KERNFIT_SHORTCUT(quick_exp2, "ex2")
KERNFIT_SHORTCUT(quick_sin, "sin")
KERNFIT_SHORTCUT(quick_cos, "cos")
KERNFIT_SHORTCUT(quick_reciprocal, "rcp")

template <Op Operation>
__device__ __forceinline__ float apply(float a, float b = 0, float c = 0) {
  // clang-format off
  if constexpr (Operation == Op::sqrt) return quick_sqrt(a);
  else if constexpr (Operation == Op::exp) return quick_exp2(a * 1.4426950409F);
  else if constexpr (Operation == Op::sin) return quick_sin(a);
  else if constexpr (Operation == Op::cos) return quick_cos(a);
  else if constexpr (Operation == Op::divide) return a * quick_reciprocal(b);
  else if constexpr (Operation == Op::power) return a > 0 && fabsf(b) < 1e6F ? apply<Op::exp>(b * logf(a)) : powf(a, b);
  else if constexpr (Operation == Op::erfcx) return erfcxf(a);
  else if constexpr (Operation == Op::lgamma) return lgammaf(a);
  else if constexpr (Operation == Op::fma) return fmaf(a, b, c);
  else return scalar_value<Operation>(a, b, c);
  // clang-format on
}

template <Op Operation>
__device__ __forceinline__ double apply(double a, double b = 0, double c = 0) {
  // clang-format off
  if constexpr (Operation == Op::add) return __dadd_rn(a, b);
  else if constexpr (Operation == Op::subtract) return __dsub_rn(a, b);
  else if constexpr (Operation == Op::multiply) return __dmul_rn(a, b);
  else if constexpr (Operation == Op::divide) return __ddiv_rn(a, b);
  else if constexpr (Operation == Op::fma) return ::fma(a, b, c);
  else return scalar_value<Operation>(a, b, c);
  // clang-format on
}

}  // namespace kernfit::formula::gpu
