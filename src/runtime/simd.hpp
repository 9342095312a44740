// SIMD vectors for the instruction set being compiled.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "core/portable.hpp"

// The inner namespace keeps each instruction set's copy apart at link time.
namespace kernfit::simd::inline KERNFIT_ISA {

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

// xsimd's own is not fused on every instruction set that could fuse it. The compiler makes this one instruction.
KERNFIT_INLINE Vector<double> fused(Vector<double> a, Vector<double> b, Vector<double> c) {
  for (int lane = 0; lane < lanes<double>; ++lane)
    c.data[lane] = __builtin_fma(a.data[lane], b.data[lane], c.data[lane]);
  return c;
}

// Half the length of xsimd's. The relative error is about (2 + |z|) / 10^7.
KERNFIT_INLINE Vector<float> quick_exp(Vector<float> z) {
  using Value = Vector<float>;
  const auto of = [](double constant) { return Value(static_cast<float>(constant)); };
  using Bits = typename Vector<std::int32_t>::register_type;
  // Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
  const Value shifter = of(0x1.8p23 + 127);
  const Value power = xsimd::min(of(128), xsimd::max(of(-127), z * of(1.4426950408889634)));
  const Value shifted = power + shifter;
  const Value rest = power - (shifted - shifter);
  const Vector<std::int32_t> exponent(__builtin_bit_cast(Bits, shifted.data));
  const Value whole(__builtin_bit_cast(typename Value::register_type, (exponent << 23).data));
  // A minimax fit to 2^rest on [-1/2, 1/2].
  const Value square = rest * rest;
  const Value high = xsimd::fma(xsimd::fma(of(0.00132647291), rest, of(0.00967151264)), square,
                                xsimd::fma(of(0.0555073374), rest, of(0.240222421)));
  return whole * xsimd::fma(high, square, xsimd::fma(of(0.693146978), rest, of(1)));
}

}  // namespace kernfit::simd::inline KERNFIT_ISA
