// Integers as signed bytes, which the tensor cores multiply four to a word.
#pragma once

#include "runtime/cuda/device/numbers.cuh"

namespace kernfit::linalg::gpu {

// Base-256 digits from -128 to 127 that add up to `value`, modulo its width. A small negative number has few.
template <class Bits>
__device__ __forceinline__ Bits signed_digits(Bits value) {
  constexpr auto halves = static_cast<Bits>(0x8080808080808080ULL);
  return (value + halves) ^ halves;
}

// The low byte of each, the first lowest.
__device__ __forceinline__ u32 pack_bytes(u32 a, u32 b, u32 c, u32 d) {
  return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

// Word n of `columns` gets byte n of each of the `rows`.
__device__ __forceinline__ void transpose_bytes(const u32 (&rows)[4], u32* columns) {
#pragma unroll
  for (int pair = 0; pair < 2; ++pair) {
    const u32 left = __byte_perm(rows[0], rows[1], pair == 0 ? 0x5140 : 0x7362);
    const u32 right = __byte_perm(rows[2], rows[3], pair == 0 ? 0x5140 : 0x7362);
    columns[2 * pair] = __byte_perm(left, right, 0x5410);
    columns[2 * pair + 1] = __byte_perm(left, right, 0x7632);
  }
}

// Word n holds digit n of each of four numbers.
template <class Bits>
struct DigitWords {
  u32 words[sizeof(Bits)];

  DigitWords() = default;
  __device__ explicit DigitWords(const cuda::Quad<Bits>& values) {
#pragma unroll
    for (int first = 0; first < int{sizeof(Bits)}; first += 4) {
      const auto part = [&](int at) { return static_cast<u32>(signed_digits(values[at]) >> 8 * first); };
      transpose_bytes({part(0), part(1), part(2), part(3)}, words + first);
    }
  }
};

}  // namespace kernfit::linalg::gpu
