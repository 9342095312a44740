// A formula's operations on the GPU, under the names that formula/ops.hpp gives them.
//
// The f64 arithmetic is never contracted, so it has the scorer's bits. The f32 forms take the hardware's shortcuts.
#pragma once

namespace kernfit::fitting::gpu::op {

#define KERNFIT_OPERATION __device__ __forceinline__

#define KERNFIT_FROM_LIBRARY(name)                               \
  KERNFIT_OPERATION float name(float a) { return ::name##f(a); } \
  KERNFIT_OPERATION double name(double a) { return ::name(a); }

#define KERNFIT_WITH_SHORTCUT(name, instruction, scale)                           \
  KERNFIT_OPERATION float name(float a) {                                         \
    float result = 0;                                                             \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(a * (scale))); \
    return result;                                                                \
  }                                                                               \
  KERNFIT_OPERATION double name(double a) { return ::name(a); }

KERNFIT_WITH_SHORTCUT(sqrt, "sqrt", 1.0F)
KERNFIT_WITH_SHORTCUT(exp, "ex2", 1.4426950409F)
KERNFIT_WITH_SHORTCUT(sin, "sin", 1.0F)
KERNFIT_WITH_SHORTCUT(cos, "cos", 1.0F)
KERNFIT_FROM_LIBRARY(expm1)
KERNFIT_FROM_LIBRARY(log)
KERNFIT_FROM_LIBRARY(log1p)
KERNFIT_FROM_LIBRARY(log10)
KERNFIT_FROM_LIBRARY(tan)
KERNFIT_FROM_LIBRARY(asin)
KERNFIT_FROM_LIBRARY(acos)
KERNFIT_FROM_LIBRARY(atan)
KERNFIT_FROM_LIBRARY(sinh)
KERNFIT_FROM_LIBRARY(cosh)
KERNFIT_FROM_LIBRARY(tanh)
KERNFIT_FROM_LIBRARY(asinh)
KERNFIT_FROM_LIBRARY(acosh)
KERNFIT_FROM_LIBRARY(atanh)
KERNFIT_FROM_LIBRARY(erf)
KERNFIT_FROM_LIBRARY(erfc)

KERNFIT_OPERATION float abs(float a) { return fabsf(a); }
KERNFIT_OPERATION double abs(double a) { return fabs(a); }
KERNFIT_OPERATION float add(float a, float b) { return a + b; }
KERNFIT_OPERATION double add(double a, double b) { return __dadd_rn(a, b); }
KERNFIT_OPERATION float subtract(float a, float b) { return a - b; }
KERNFIT_OPERATION double subtract(double a, double b) { return __dsub_rn(a, b); }
KERNFIT_OPERATION float multiply(float a, float b) { return a * b; }
KERNFIT_OPERATION double multiply(double a, double b) { return __dmul_rn(a, b); }
KERNFIT_OPERATION double divide(double a, double b) { return __ddiv_rn(a, b); }
KERNFIT_OPERATION float fma(float a, float b, float c) { return fmaf(a, b, c); }
KERNFIT_OPERATION double fma(double a, double b, double c) { return ::fma(a, b, c); }
KERNFIT_OPERATION float atan2(float a, float b) { return atan2f(a, b); }
KERNFIT_OPERATION double atan2(double a, double b) { return ::atan2(a, b); }
KERNFIT_OPERATION float power(float a, float b) { return a > 0 && fabsf(b) < 1e6F ? exp(b * logf(a)) : powf(a, b); }
KERNFIT_OPERATION double power(double a, double b) { return pow(a, b); }

KERNFIT_OPERATION float divide(float a, float b) {
  float reciprocal = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
  return a * reciprocal;
}

// clang-format off
template <class Real> KERNFIT_OPERATION Real negate(Real a) { return -a; }
template <class Real> KERNFIT_OPERATION Real min(Real a, Real b) { return a < b || isnan(a) ? a : b; }
template <class Real> KERNFIT_OPERATION Real max(Real a, Real b) { return a > b || isnan(a) ? a : b; }
template <class Real> KERNFIT_OPERATION Real less(Real a, Real b) { return a < b ? 1 : 0; }
template <class Real> KERNFIT_OPERATION Real less_equal(Real a, Real b) { return a <= b ? 1 : 0; }
template <class Real> KERNFIT_OPERATION Real equal(Real a, Real b) { return a == b ? 1 : 0; }
template <class Real> KERNFIT_OPERATION Real not_equal(Real a, Real b) { return a != b ? 1 : 0; }
template <class Real> KERNFIT_OPERATION Real chain(Real a, Real b) { return a == 0 || b == 0 ? 0 : a * b; }
template <class Real> KERNFIT_OPERATION Real where(Real test, Real yes, Real no) { return test != 0 ? yes : no; }
// clang-format on

}  // namespace kernfit::fitting::gpu::op
