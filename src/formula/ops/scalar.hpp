// What each operation means for one number, by the C library on the host and by CUDA's on a GPU.
#pragma once

#include "core/portable.hpp"
#include "formula/ops/special.hpp"
#include "formula/ops/voigt.hpp"

namespace kernfit::formula {

// exp(x²) erfc(x).
KERNFIT_INLINE double scaled_erfc(double x) {
  // Below this erfc is still a normal number, and above it eight terms of the asymptotic series are exact.
  constexpr double far = 26;
  if (x < far) {
    const double square = x * x;
    const double plain = exp(square) * erfc(x);
    return x < -far ? plain : plain + plain * fma(x, x, -square);
  }
  double sum = 1;
  for (int term = 8; term > 0; --term) sum = 1 - (term - 0.5) / x / x * sum;
  return 0.5641895835477563 / x * sum;
}

KERNFIT_INLINE double log_gamma(double x) {
#ifdef __CUDACC__
  return lgamma(x);
#else
  // lgamma writes its sign to a global variable.
  int sign = 0;
  return lgamma_r(x, &sign);
#endif
}

// The functions that no library has for both devices.
constexpr bool is_own(Op op) { return (op >= Op::sinc && op <= Op::digamma) || op >= Op::voigt; }

template <Op Operation, class Maths, class Value>
KERNFIT_INLINE Value own_value(Value a, Value b, Value c) {
  // clang-format off
  if constexpr (Operation == Op::sinc) return Special<Maths>::sinc(a);
  else if constexpr (Operation == Op::j0) return Special<Maths>::template bessel<0, false>(a);
  else if constexpr (Operation == Op::j1) return Special<Maths>::template bessel<1, false>(a);
  else if constexpr (Operation == Op::i0) return Special<Maths>::template bessel<0, true>(a);
  else if constexpr (Operation == Op::i1) return Special<Maths>::template bessel<1, true>(a);
  else if constexpr (Operation == Op::lambertw) return Special<Maths>::lambert(a);
  else if constexpr (Operation == Op::digamma) return Special<Maths>::digamma(a);
  else if constexpr (Operation == Op::voigt) return Voigt<Maths>::template derivative<0>(a, b, c).re;
  else if constexpr (Operation == Op::voigt_by_x) return Voigt<Maths>::template derivative<1>(a, b, c).re;
  else if constexpr (Operation == Op::voigt_by_gamma) return -Voigt<Maths>::template derivative<1>(a, b, c).im;
  else if constexpr (Operation == Op::voigt_by_sigma) return b * Voigt<Maths>::template derivative<2>(a, b, c).re;
  else static_assert(Operation != Operation, "this operation needs a value");  // NOLINT(misc-redundant-expression)
  // clang-format on
}

template <class Number>
struct ScalarMaths;

template <Op Operation, class Real>
KERNFIT_INLINE Real scalar_value(Real a, Real b = 0, Real c = 0) {
  // clang-format off
  if constexpr (Operation == Op::constant || Operation == Op::input) return a;
  else if constexpr (Operation == Op::negate) return -a;
  else if constexpr (Operation == Op::abs) return fabs(a);
  else if constexpr (Operation == Op::sqrt) return sqrt(a);
  else if constexpr (Operation == Op::exp) return exp(a);
  else if constexpr (Operation == Op::expm1) return expm1(a);
  else if constexpr (Operation == Op::log) return log(a);
  else if constexpr (Operation == Op::log1p) return log1p(a);
  else if constexpr (Operation == Op::log2) return log2(a);
  else if constexpr (Operation == Op::log10) return log10(a);
  else if constexpr (Operation == Op::sin) return sin(a);
  else if constexpr (Operation == Op::cos) return cos(a);
  else if constexpr (Operation == Op::tan) return tan(a);
  else if constexpr (Operation == Op::asin) return asin(a);
  else if constexpr (Operation == Op::acos) return acos(a);
  else if constexpr (Operation == Op::atan) return atan(a);
  else if constexpr (Operation == Op::sinh) return sinh(a);
  else if constexpr (Operation == Op::cosh) return cosh(a);
  else if constexpr (Operation == Op::tanh) return tanh(a);
  else if constexpr (Operation == Op::asinh) return asinh(a);
  else if constexpr (Operation == Op::acosh) return acosh(a);
  else if constexpr (Operation == Op::atanh) return atanh(a);
  else if constexpr (Operation == Op::erf) return erf(a);
  else if constexpr (Operation == Op::erfc) return erfc(a);
  else if constexpr (Operation == Op::erfcx) return static_cast<Real>(scaled_erfc(a));
  else if constexpr (Operation == Op::floor) return floor(a);
  else if constexpr (Operation == Op::gamma) return tgamma(a);
  else if constexpr (Operation == Op::lgamma) return static_cast<Real>(log_gamma(a));
  else if constexpr (Operation == Op::add) return a + b;
  else if constexpr (Operation == Op::subtract) return a - b;
  else if constexpr (Operation == Op::multiply) return a * b;
  else if constexpr (Operation == Op::divide) return a / b;
  else if constexpr (Operation == Op::power) return pow(a, b);
  else if constexpr (Operation == Op::min) return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  else if constexpr (Operation == Op::max) return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  else if constexpr (Operation == Op::atan2) return atan2(a, b);
  else if constexpr (Operation == Op::hypot) return hypot(a, b);
  else if constexpr (Operation == Op::less) return a < b ? 1 : 0;
  else if constexpr (Operation == Op::less_equal) return a <= b ? 1 : 0;
  else if constexpr (Operation == Op::equal) return a == b ? 1 : 0;
  else if constexpr (Operation == Op::not_equal) return a != b ? 1 : 0;
  else if constexpr (Operation == Op::chain) return a == 0 || b == 0 ? 0 : a * b;
  else if constexpr (Operation == Op::where) return a != 0 ? b : c;
  else if constexpr (Operation == Op::fma) return a * b + c;
  else return own_value<Operation, ScalarMaths<Real>>(a, b, c);
  // clang-format on
}

template <class Number>
struct ScalarMaths {
  using Real = Number;
  using Value = Number;

  KERNFIT_INLINE static Value select(bool test, Value yes, Value no) { return test ? yes : no; }
  KERNFIT_INLINE static bool any(bool test) { return test; }
  template <Op Function>
  KERNFIT_INLINE static Value call(Value x) {
    return scalar_value<Function>(x);
  }
};

}  // namespace kernfit::formula
