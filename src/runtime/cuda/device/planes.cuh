// Numbers as the tensor cores take them. One plane is fp16. Three are bf16 numbers that add up to an f32, the largest
// first, with all its bits and its range.
#pragma once

#include "runtime/cuda/device/numbers.cuh"

namespace kernfit::cuda {

// Two numbers in a register for each plane, the first in its low half.
template <int Planes>
struct SplitPair {
  u32 planes[Planes];

  __device__ u32& operator[](int plane) { return planes[plane]; }
  __device__ u32 operator[](int plane) const { return planes[plane]; }
};

template <int Planes>
constexpr unsigned short plane_one = Planes == 1 ? 0x3C00 : 0x3F80;

__device__ __forceinline__ Pair<float> unpack_brain_halves(u32 packed) {
  return {__uint_as_float(packed << 16), __uint_as_float(packed & 0xFFFF0000U)};
}

template <int Planes>
__device__ __forceinline__ SplitPair<Planes> split_pair(float first, float second) {
  if constexpr (Planes == 1) {
    return {pack_halves(first, second)};
  } else {
    SplitPair<Planes> split;
#pragma unroll
    for (int plane = 0; plane < Planes; ++plane) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(split[plane]) : "f"(second), "f"(first));
      const Pair<float> taken = unpack_brain_halves(split[plane]);
      first -= taken[0];
      second -= taken[1];
    }
    return split;
  }
}

template <int Planes>
__device__ __forceinline__ Pair<float> join_pair(const SplitPair<Planes>& split) {
  if constexpr (Planes == 1) return unpack_halves(split[0]);
  Pair<float> sums = unpack_brain_halves(split[Planes - 1]);
#pragma unroll
  for (int plane = Planes - 2; plane >= 0; --plane) sums += unpack_brain_halves(split[plane]);
  return sums;
}

// All ones in each half whose number is above 0, given the first plane.
template <int Planes>
__device__ __forceinline__ u32 are_positive(u32 packed) {
  if constexpr (Planes == 1) {
    asm("set.gt.u32.f16x2 %0, %0, %1;" : "+r"(packed) : "r"(0));
  } else {
    asm("set.gt.u32.bf16x2 %0, %0, %1;" : "+r"(packed) : "r"(0));
  }
  return packed;
}

// Writes neighbours to planes that lie `plane_bytes` apart.
template <int Planes, int Count>
__device__ __forceinline__ void store_split(char* address, int plane_bytes, const Pack<float, Count>& values) {
  Pack<u32, Count / 2> planes[Planes];
#pragma unroll
  for (int at = 0; at < Count / 2; ++at) {
    const SplitPair<Planes> split = split_pair<Planes>(values[2 * at], values[2 * at + 1]);
#pragma unroll
    for (int plane = 0; plane < Planes; ++plane) planes[plane][at] = split[plane];
  }
#pragma unroll
  for (int plane = 0; plane < Planes; ++plane)
    *reinterpret_cast<Pack<u32, Count / 2>*>(address + plane * plane_bytes) = planes[plane];
}

}  // namespace kernfit::cuda
