// What each operation means for one number, by the C library on the host and by CUDA's on a GPU.
#pragma once

#include "core/portable.hpp"
#include "formula/ops/table.hpp"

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

template <class Real>
KERNFIT_INLINE Real scalar_value(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::constant:
    case Op::input: return a;
    case Op::negate: return -a;
    case Op::abs: return fabs(a);
    case Op::sqrt: return sqrt(a);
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
    case Op::erfcx: return static_cast<Real>(scaled_erfc(a));
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return pow(a, b);
    case Op::min: return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case Op::max: return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case Op::atan2: return atan2(a, b);
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::not_equal: return a != b ? 1 : 0;
    case Op::chain: return a == 0 || b == 0 ? 0 : a * b;
    case Op::where: return a != 0 ? b : c;
    case Op::fma: return a * b + c;
  }
  __builtin_unreachable();
}

}  // namespace kernfit::formula
