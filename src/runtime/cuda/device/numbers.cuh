// fp16 and short vectors, in plain PTX so that kernels compile without the toolkit's headers.
#pragma once

#include "core/portable.hpp"

// The generation whose instructions the kernels use. The generated source sets it from the plan.
#ifndef KERNFIT_CAPABILITY
#define KERNFIT_CAPABILITY 90
#endif

namespace kernfit::cuda {

struct Half {
  unsigned short bits;
};

template <class T>
constexpr bool is_half = sizeof(T) == sizeof(Half);

// A pointer that was itself read from memory could lead anywhere, and accesses through it would be the slower, general
// kind.
template <class T>
__device__ __forceinline__ T* in_global_memory(T* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}

// Moves to and from memory in as few instructions as its size allows.
template <class T, int Count>
struct alignas(lesser<int>(Count * sizeof(T), 16)) Pack {
  T items[Count];

  __device__ T& operator[](int index) { return items[index]; }
  __device__ const T& operator[](int index) const { return items[index]; }
};

template <class T>
using Pair = Pack<T, 2>;
template <class T>
using Quad = Pack<T, 4>;
// The widest access a thread can make.
using Bytes16 = Quad<u32>;

template <class To, class From>
__device__ __forceinline__ To convert(From value) {
  if constexpr (is_half<To> && !is_half<From>) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  } else if constexpr (is_half<From> && !is_half<To>) {
    float wide = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
  } else {
    return value;
  }
}

template <class To, int Count, class From>
__device__ __forceinline__ Pack<To, Count> load_as(const From* address) {
  const auto stored = *reinterpret_cast<const Pack<From, Count>*>(address);
  Pack<To, Count> values;
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = convert<To>(stored[i]);
  return values;
}

// Two fp16 numbers in one register, the first in its low half.
__device__ __forceinline__ u32 pack_halves(float first, float second) {
  u32 packed = 0;
  if constexpr (KERNFIT_CAPABILITY >= 80) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(second), "f"(first));
  } else {
    packed = convert<Half>(first).bits | static_cast<u32>(convert<Half>(second).bits) << 16;
  }
  return packed;
}

// The same with negative numbers made 0. From sm_80 on.
__device__ __forceinline__ u32 pack_ramps(float first, float second) {
  u32 packed = 0;
  asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(second), "f"(first));
  return packed;
}

__device__ __forceinline__ Pair<float> unpack_halves(u32 packed) {
  return {convert<float>(Half{static_cast<unsigned short>(packed)}),
          convert<float>(Half{static_cast<unsigned short>(packed >> 16)})};
}

template <class To, class From, int Count>
__device__ __forceinline__ void store_as(To* address, const Pack<From, Count>& values) {
  if constexpr (is_half<To>) {
    Pack<u32, Count / 2> pairs;
#pragma unroll
    for (int i = 0; i < Count / 2; ++i) pairs[i] = pack_halves(values[2 * i], values[2 * i + 1]);
    *reinterpret_cast<Pack<u32, Count / 2>*>(address) = pairs;
  } else {
    Pack<To, Count> converted;
#pragma unroll
    for (int i = 0; i < Count; ++i) converted[i] = convert<To>(values[i]);
    *reinterpret_cast<Pack<To, Count>*>(address) = converted;
  }
}

template <class T, int Count>
__device__ __forceinline__ Pack<T, Count>& operator+=(Pack<T, Count>& sums, const Pack<T, Count>& terms) {
#pragma unroll
  for (int i = 0; i < Count; ++i) sums[i] += terms[i];
  return sums;
}

template <int Value>
struct Constant {
  static constexpr int value = Value;
};

// Calls `visit(Constant<i>())` for i from 0 up to Count - 1.
template <int Count, class Visit>
__device__ __forceinline__ void for_each_constant(const Visit& visit) {
  if constexpr (Count > 0) {
    for_each_constant<Count - 1>(visit);
    visit(Constant<Count - 1>());
  }
}

}  // namespace kernfit::cuda
