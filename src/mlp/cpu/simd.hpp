// SIMD vectors for the instruction set being compiled.
#pragma once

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
  KERNFIT_INLINE static Value ramp(Value z) { return xsimd::select(z < of(0), of(0), z); }
  KERNFIT_INLINE static Value abs(Value z) { return xsimd::abs(z); }
  KERNFIT_INLINE static Value divide(Value top, Value bottom) { return top / bottom; }
  KERNFIT_INLINE static Value sqrt(Value z) { return xsimd::sqrt(z); }
  KERNFIT_INLINE static Value exp(Value z) { return xsimd::exp(z); }
  KERNFIT_INLINE static Value log(Value z) { return xsimd::log(z); }
  KERNFIT_INLINE static Value log1p(Value z) { return xsimd::log1p(z); }
  KERNFIT_INLINE static Value tanh(Value z) { return xsimd::tanh(z); }
  KERNFIT_INLINE static Value erf(Value z) { return xsimd::erf(z); }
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
