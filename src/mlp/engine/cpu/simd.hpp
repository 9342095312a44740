// The nets' maths on SIMD vectors.
#pragma once

#include <type_traits>
#include <utility>

#include "mlp/net/maths/activations.hpp"
#include "runtime/simd.hpp"

namespace kernfit::mlp {

template <class T, class Arch>
struct Math<xsimd::batch<T, Arch>> {
  using Value = xsimd::batch<T, Arch>;

  KERNFIT_INLINE static Value of(double constant) { return Value(static_cast<T>(constant)); }
  KERNFIT_INLINE static Value select(xsimd::batch_bool<T, Arch> test, Value yes, Value no) {
    return xsimd::select(test, yes, no);
  }
  KERNFIT_INLINE static xsimd::batch_bool<T, Arch> is_nan(Value z) { return xsimd::isnan(z); }
  KERNFIT_INLINE static Value ramp(Value z) { return xsimd::max(of(0), z); }
  KERNFIT_INLINE static Value clamp(Value z, Value low, Value high) { return xsimd::min(xsimd::max(z, low), high); }
  KERNFIT_INLINE static Value abs(Value z) { return xsimd::abs(z); }
  KERNFIT_INLINE static Value floor(Value z) { return xsimd::floor(z); }
  KERNFIT_INLINE static Value divide(Value top, Value bottom) { return top / bottom; }
  KERNFIT_INLINE static Value sqrt(Value z) { return xsimd::sqrt(z); }
  KERNFIT_INLINE static Value exp(Value z) {
    if constexpr (sizeof(T) == 4) return simd::quick_exp(z);
    return xsimd::exp(z);
  }
  KERNFIT_INLINE static Value log(Value z) { return xsimd::log(z); }
  KERNFIT_INLINE static Value log1p(Value z) { return xsimd::log1p(z); }
  KERNFIT_INLINE static Value tanh(Value z) { return xsimd::tanh(z); }
  KERNFIT_INLINE static Value erf(Value z) { return xsimd::erf(z); }
};

// The namespace keeps each instruction set's copy of the kernels apart at link time.
namespace cpu::KERNFIT_ISA {

using simd::lanes;
using simd::load;
using simd::sum_of_lanes;
using simd::Vector;

// `value` in the lanes where `gate` is above zero, and zero in the others.
template <class T>
KERNFIT_INLINE Vector<T> where_positive(Vector<T> gate, Vector<T> value) {
  const Vector<T> zero(T{0});
  return gate.data > zero.data ? value.data : zero.data;
}

// `value` in the first `count` lanes, and zero in the others.
template <class T>
KERNFIT_INLINE Vector<T> first_lanes(int count, Vector<T> value) {
  alignas(Vector<T>) static constexpr T numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return where_positive<T>(static_cast<T>(count) - load(numbers), value);
}

// Calls `action` with `count`, from 1 to Most, as a compile-time constant.
template <int Most, class Action>
KERNFIT_INLINE void with_constant(int count, const Action& action) {
  if (count == Most) {
    action(std::integral_constant<int, Most>());
  } else if constexpr (Most > 1) {
    with_constant<Most - 1>(count, action);
  }
}

}  // namespace cpu::KERNFIT_ISA
}  // namespace kernfit::mlp
