// A formula's operations on SIMD vectors: xsimd's where they are right, mended where they are not.
// An operation with no vector form goes a lane at a time.
#pragma once

#include <limits>

#include "formula/ops/ops.hpp"
#include "runtime/simd.hpp"

namespace kernfit::formula::KERNFIT_ISA {

using simd::Vector;

template <class Real>
KERNFIT_INLINE Vector<Real> all(double value) {
  return Vector<Real>(static_cast<Real>(value));
}

// The scorer's own function, a lane at a time.
template <class Real>
[[gnu::noinline]] Vector<Real> by_lane(Op op, Vector<Real> a, Vector<Real> b) {
  alignas(Vector<Real>) Real results[simd::lanes<Real>];
  alignas(Vector<Real>) Real others[simd::lanes<Real>];
  a.store_aligned(results);
  b.store_aligned(others);
  for (int lane = 0; lane < simd::lanes<Real>; ++lane) {
    results[lane] = static_cast<Real>(formula::apply(op, results[lane], others[lane]));
  }
  return simd::load(results);
}

// sin(x), or cos(x) as a sine half a turn of pi on. The absolute error is about (2 + |x|) / 10^7, like that of x
// itself.
template <bool IsCosine>
KERNFIT_INLINE Vector<float> quick_sine(Vector<float> x) {
  using Bits = Vector<std::int32_t>::register_type;
  const auto of = all<float>;
  // Adding this rounds to a whole number, and leaves its parity in the lowest bit.
  const Vector<float> shifter = of(0x1.8p23);
  const Vector<float> half_turns = xsimd::fma(x, of(0.3183098861837907), of(IsCosine ? 0.5 : 0));
  const Vector<float> shifted = half_turns + shifter;
  const Vector<float> rest = half_turns - (shifted - shifter);
  const Vector<std::int32_t> parity(__builtin_bit_cast(Bits, shifted.data));
  const Vector<float> sign(__builtin_bit_cast(Vector<float>::register_type, (parity << 31).data));
  // A minimax fit to sin(pi rest) on [-1/2, 1/2].
  const Vector<float> square = rest * rest;
  Vector<float> sum = xsimd::fma(of(0.0772201769), square, of(-0.598045201));
  sum =
      xsimd::fma(xsimd::fma(xsimd::fma(sum, square, of(2.55003138)), square, of(-5.16770688)), square, of(3.14159258));
  return sum * (rest ^ sign);
}

// The same in f64. xsimd's picks its method by the whole vector, so a lane's bits would depend on its neighbours.
template <bool IsCosine>
KERNFIT_INLINE Vector<double> sine(Vector<double> x) {
  const auto of = all<double>;
  const auto nearest_whole = [&](Vector<double> value) { return (value + of(0x1.8p52)) - of(0x1.8p52); };
  const Vector<double> whole = nearest_whole(xsimd::fma(x, of(0.3183098861837907), of(IsCosine ? 0.5 : 0)));
  const Vector<double> half_turns = whole - of(IsCosine ? 0.5 : 0);
  // Pi in three parts, of which the first two are short enough for their products to be exact.
  const Vector<double> rest =
      x - half_turns * of(0x1.921fb544p1) - half_turns * of(0x1.0b4611a6p-33) - half_turns * of(0x1.3198a2e037073p-68);
  // Taylor's series, from the term in rest^21 down.
  double coefficient = 1 / 51090942171709440000.0;
  Vector<double> sum = of(coefficient);
#pragma GCC unroll 10
  for (int power = 21; power > 1; power -= 2) {
    coefficient *= -power * (power - 1);
    sum = xsimd::fma(sum, rest * rest, of(power == 3 ? 1 : coefficient));
  }
  return xsimd::select(nearest_whole(whole * of(0.5)) * of(2) == whole, sum * rest, -sum * rest);
}

// The lanes for which the vector form is right. The others are rare.
template <Op Operation, class Real>
KERNFIT_INLINE auto is_plain(Vector<Real> a, Vector<Real> b) {
  using Limits = std::numeric_limits<Real>;
  const auto within = [](Vector<Real> x, double low, double high) {
    return x >= all<Real>(low) && x <= all<Real>(high);
  };
  const Vector<Real> size = xsimd::abs(a);
  switch (Operation) {
    case Op::sin:
    case Op::cos:
    case Op::tan: return within(size, 0, 1e6);
    case Op::log:
    case Op::log2:
    case Op::log10: return within(a, Limits::min(), Limits::max());
    case Op::gamma: return within(a, 1e-10, sizeof(Real) == 4 ? 34 : 171);
    case Op::lgamma: return within(a, 1e-10, 1e15);
    case Op::hypot:
      return sizeof(Real) == 4 ? within(size + xsimd::abs(b), 1e-15, 1e15)
                               : within(size + xsimd::abs(b), 1e-150, 1e150);
    case Op::power: return within(a, Limits::min(), Limits::max()) && within(b, -1e6, 1e6);
    case Op::atan2: return within(size, 1e-15, 1e15) && within(xsimd::abs(b), 1e-15, 1e15);
    case Op::sinh:
    case Op::cosh:
    case Op::expm1: return within(size, 0, 80);
    case Op::acosh: return within(a, 1, 1e15);
    case Op::log1p:
    case Op::asinh:
    case Op::erf:
    case Op::erfc: return within(size, 0, 1e15);
    default: return typename Vector<Real>::batch_bool_type(true);
  }
}

template <class Real>
KERNFIT_INLINE Vector<Real> exponential(Vector<Real> x) {
  if constexpr (sizeof(Real) == 4) return simd::quick_exp(x);
  return xsimd::exp(x);
}

template <Op Operation, class Real>
KERNFIT_INLINE Vector<Real> apply(Vector<Real> a, Vector<Real> b, Vector<Real> c);

// As special.hpp needs them.
template <class Number>
struct VectorMaths {
  using Real = Number;
  using Value = Vector<Real>;
  using Mask = typename Value::batch_bool_type;

  KERNFIT_INLINE static Value select(Mask test, Value yes, Value no) { return xsimd::select(test, yes, no); }
  KERNFIT_INLINE static bool any(Mask test) { return xsimd::any(test); }
  template <Op Function>
  KERNFIT_INLINE static Value call(Value x) {
    if constexpr (is_transcendental(Function)) {
      return shared_copy<Function>(x);
    } else {
      return apply<Function, Real>(x, x, x);
    }
  }

 private:
  template <Op Function>
  KERNFIT_OUTLINE static Value shared_copy(Value x) {
    return apply<Function, Real>(x, x, x);
  }
};

template <Op Operation, class Real>
KERNFIT_INLINE Vector<Real> apply_to_plain(Vector<Real> a, Vector<Real> b, Vector<Real> c) {
  const Vector<Real> zero = all<Real>(0);
  const Vector<Real> one = all<Real>(1);
  // clang-format off
  if constexpr (Operation == Op::input) return a;
  else if constexpr (Operation == Op::negate) return a ^ all<Real>(-0.0);
  else if constexpr (Operation == Op::abs) return xsimd::abs(a);
  else if constexpr (Operation == Op::sqrt) return xsimd::sqrt(a);
  else if constexpr (Operation == Op::exp) return exponential<Real>(a);
  else if constexpr (Operation == Op::expm1) return xsimd::expm1(a);
  else if constexpr (Operation == Op::log) return xsimd::log(a);
  else if constexpr (Operation == Op::log1p) return xsimd::log1p(a);
  else if constexpr (Operation == Op::log2) return xsimd::log2(a);
  else if constexpr (Operation == Op::log10) return xsimd::log10(a);
  else if constexpr (Operation == Op::sin && sizeof(Real) == 4) return quick_sine<false>(a);
  else if constexpr (Operation == Op::cos && sizeof(Real) == 4) return quick_sine<true>(a);
  else if constexpr (Operation == Op::sin) return sine<false>(a);
  else if constexpr (Operation == Op::cos) return sine<true>(a);
  else if constexpr (Operation == Op::tan && sizeof(Real) == 8) return sine<false>(a) / sine<true>(a);
  else if constexpr (Operation == Op::tan) return xsimd::tan(a);
  else if constexpr (Operation == Op::asin) return xsimd::asin(a);
  else if constexpr (Operation == Op::acos) return xsimd::acos(a);
  else if constexpr (Operation == Op::atan) return xsimd::atan(a);
  else if constexpr (Operation == Op::sinh) return xsimd::sinh(a);
  else if constexpr (Operation == Op::cosh) return xsimd::cosh(a);
  else if constexpr (Operation == Op::tanh) return xsimd::tanh(a);
  else if constexpr (Operation == Op::asinh) return xsimd::asinh(a);
  else if constexpr (Operation == Op::acosh) return xsimd::acosh(a);
  else if constexpr (Operation == Op::atanh) return xsimd::atanh(a);
  else if constexpr (Operation == Op::erf && sizeof(Real) == 4) return xsimd::erf(a);
  else if constexpr (Operation == Op::erfc && sizeof(Real) == 4) return xsimd::erfc(a);
  else if constexpr (Operation == Op::floor) return xsimd::floor(a);
  else if constexpr (Operation == Op::gamma) return VectorMaths<Real>::template call<Op::exp>(Special<VectorMaths<Real>>::log_gamma(a));
  else if constexpr (Operation == Op::lgamma) return Special<VectorMaths<Real>>::log_gamma(a);
  else if constexpr (Operation == Op::hypot) return xsimd::sqrt(a * a + b * b);
  else if constexpr (is_own(Operation)) return own_value<Operation, VectorMaths<Real>>(a, b, c);
  else if constexpr (Operation == Op::add) return a + b;
  else if constexpr (Operation == Op::subtract) return a - b;
  else if constexpr (Operation == Op::multiply) return a * b;
  else if constexpr (Operation == Op::divide) return a / b;
  else if constexpr (Operation == Op::power && sizeof(Real) == 4) return exponential<Real>(b * xsimd::log(a));
  else if constexpr (Operation == Op::min) return xsimd::select(a < b || xsimd::isnan(a), a, b);
  else if constexpr (Operation == Op::max) return xsimd::select(b < a || xsimd::isnan(a), a, b);
  else if constexpr (Operation == Op::atan2) return xsimd::atan2(a, b);
  else if constexpr (Operation == Op::less) return xsimd::select(a < b, one, zero);
  else if constexpr (Operation == Op::less_equal) return xsimd::select(a <= b, one, zero);
  else if constexpr (Operation == Op::equal) return xsimd::select(a == b, one, zero);
  else if constexpr (Operation == Op::not_equal) return xsimd::select(a == b, zero, one);
  else if constexpr (Operation == Op::chain) return xsimd::select(a == zero || b == zero, zero, a * b);
  else if constexpr (Operation == Op::where) return xsimd::select(a == zero, c, b);
  else if constexpr (Operation == Op::fma) return xsimd::fma(a, b, c);
  // In f64, xsimd's erfc loses four digits near 2.2, and a power by logarithms would not make 2^3 a whole number.
  else return by_lane<Real>(Operation, a, b);
  // clang-format on
}

template <class Real>
[[gnu::noinline]] Vector<Real> mend_lanes(Op op, Vector<Real> results, Vector<Real> needs, Vector<Real> a,
                                          Vector<Real> b) {
  for (int lane = 0; lane < simd::lanes<Real>; ++lane) {
    if (needs.data[lane] != 0) results.data[lane] = static_cast<Real>(formula::apply(op, a.data[lane], b.data[lane]));
  }
  return results;
}

// `plain` is the vector form, and never sees an operand that it cannot take. So no lane's bits depend on another's.
template <Op Operation, class Real, class Plain>
KERNFIT_INLINE Vector<Real> with_rare_lanes(Vector<Real> a, Vector<Real> b, const Plain& plain) {
  const auto suits = is_plain<Operation, Real>(a, b);
  const Vector<Real> one = all<Real>(1);
  const Vector<Real> results = plain(xsimd::select(suits, a, one), xsimd::select(suits, b, one));
  if (xsimd::all(suits)) return results;
  return mend_lanes<Real>(Operation, results, xsimd::select(suits, all<Real>(0), one), a, b);
}

template <Op Operation, class Real>
KERNFIT_INLINE Vector<Real> apply(Vector<Real> a, Vector<Real> b, Vector<Real> c) {
  const auto plain = [&](Vector<Real> x, Vector<Real> y) { return apply_to_plain<Operation, Real>(x, y, c); };
  if constexpr (!is_transcendental(Operation) || Operation == Op::exp || is_own(Operation)) return plain(a, b);
  return with_rare_lanes<Operation, Real>(a, b, plain);
}

}  // namespace kernfit::formula::KERNFIT_ISA
