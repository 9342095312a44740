// The footing for headers that both the host compiler and NVRTC read. NVRTC has no standard library.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#include <cstring>
#endif

// Inlining is forced on the host too: a shared out-of-line copy could be one built for a wider instruction set.
#ifdef __CUDACC__
#define KERNFIT_INLINE __host__ __device__ __forceinline__
#define KERNFIT_OUTLINE __host__ __device__ __attribute__((noinline))
#define KERNFIT_UNROLL _Pragma("unroll")
#else
#define KERNFIT_INLINE [[gnu::always_inline]] inline
// Only for templates whose arguments name the instruction set.
#define KERNFIT_OUTLINE [[gnu::noinline]]
#define KERNFIT_UNROLL _Pragma("GCC unroll 64")
#endif

namespace kernfit {

using u32 = unsigned;
using u64 = unsigned long long;

template <class Integer>
KERNFIT_INLINE constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
KERNFIT_INLINE constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

template <class T>
KERNFIT_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
KERNFIT_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace kernfit
