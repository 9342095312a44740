// SIMD vectors for the instruction set being compiled.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "mlp/maths/activations.hpp"

namespace kernfit::mlp {

template <class T, class Arch>
struct Math<xsimd::batch<T, Arch>> {
  using Value = xsimd::batch<T, Arch>;

  KERNFIT_INLINE static Value of(double constant) { return Value(static_cast<T>(constant)); }
  KERNFIT_INLINE static Value select(xsimd::batch_bool<T, Arch> test, Value yes, Value no) {
    return xsimd::select(test, yes, no);
  }
  KERNFIT_INLINE static Value ramp(Value z) { return xsimd::max(of(0), z); }
  KERNFIT_INLINE static Value abs(Value z) { return xsimd::abs(z); }
  KERNFIT_INLINE static Value divide(Value top, Value bottom) { return top / bottom; }
  KERNFIT_INLINE static Value sqrt(Value z) { return xsimd::sqrt(z); }
  KERNFIT_INLINE static Value exp(Value z) {
    if constexpr (sizeof(T) == 4) return quick_exp(z);
    return xsimd::exp(z);
  }
  KERNFIT_INLINE static Value log(Value z) { return xsimd::log(z); }
  KERNFIT_INLINE static Value log1p(Value z) { return xsimd::log1p(z); }
  KERNFIT_INLINE static Value tanh(Value z) { return xsimd::tanh(z); }
  KERNFIT_INLINE static Value erf(Value z) { return xsimd::erf(z); }

 private:
  // Half the length of xsimd's, which a sigmoid net trained a row at a time waits for twice a step. The relative error
  // is about (2 + |z|) / 10^7.
  KERNFIT_INLINE static Value quick_exp(Value z) {
    using Bits = typename xsimd::batch<std::int32_t, Arch>::register_type;
    // Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    const Value shifter = of(0x1.8p23 + 127);
    const Value power = xsimd::min(of(128), xsimd::max(of(-127), z * of(1.4426950408889634)));
    const Value shifted = power + shifter;
    const Value rest = power - (shifted - shifter);
    const xsimd::batch<std::int32_t, Arch> exponent(__builtin_bit_cast(Bits, shifted.data));
    const Value whole(__builtin_bit_cast(typename Value::register_type, (exponent << 23).data));
    // A minimax fit to 2^rest on [-1/2, 1/2].
    const Value square = rest * rest;
    const Value high = xsimd::fma(xsimd::fma(of(0.00132647291), rest, of(0.00967151264)), square,
                                  xsimd::fma(of(0.0555073374), rest, of(0.240222421)));
    return whole * xsimd::fma(high, square, xsimd::fma(of(0.693146978), rest, of(1)));
  }
};

// The namespace keeps each instruction set's copy of the kernels apart at link time.
namespace cpu::KERNFIT_ISA {

template <class T>
using Vector = xsimd::batch<T, KERNFIT_XSIMD_ARCH>;

template <class T>
constexpr int lanes = static_cast<int>(Vector<T>::size);

template <class T>
KERNFIT_INLINE Vector<T> load(const T* aligned) {
  return Vector<T>::load_aligned(aligned);
}

template <class T>
KERNFIT_INLINE T sum_of_lanes(Vector<T> vector) {
#if XSIMD_VERSION_MAJOR >= 9
  return xsimd::reduce_add(vector);
#else
  return xsimd::hadd(vector);
#endif
}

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
