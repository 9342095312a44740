// Freivalds's check, in exact integers: if c = a b, then uᵀ a b v − uᵀ c v is zero for any weights u and v. With odd
// random weights, one wrong element always shows, and several cancel about once in 2^30. NVRTC reads this too.
#pragma once

#include "core/random.hpp"

namespace kernfit::linalg::checksum {

// A weighted sum of elements.
using Sum = __int128;
using Half = unsigned __int128;

// The rows of all the batches count on from a random seed, and the columns from this far beyond it.
constexpr u64 column_offset = 1ULL << 31;
KERNFIT_INLINE u32 weight(u64 index) { return scramble(static_cast<u32>(index)) | 1; }

// A number modulo 2^256, which no product that memory can hold reaches.
struct Total {
  static constexpr int limb_count = 8;

  Half low = 0;
  Half high = 0;

  KERNFIT_INLINE void add(Half more_low, Half more_high) {
    low += more_low;
    high += more_high + (low < more_low ? 1 : 0);
  }

  KERNFIT_INLINE void add_product(Sum first, Sum second) {
    const auto a = static_cast<Half>(first);
    const auto b = static_cast<Half>(second);
    const Half a_low = static_cast<u64>(a);
    const Half b_low = static_cast<u64>(b);
    const Half across = a_low * (b >> 64);
    const Half back = (a >> 64) * b_low;
    // Read as unsigned, a negative factor is 2^128 too large.
    add(a_low * b_low, (a >> 64) * (b >> 64) - (first < 0 ? b : 0) - (second < 0 ? a : 0));
    add(across << 64, across >> 64);
    add(back << 64, back >> 64);
  }

  // Limbs of 32 bits can be summed in 64 by many threads, with no carries between them.
  KERNFIT_INLINE u64 limb(int place) const { return static_cast<u32>((place < 4 ? low : high) >> (32 * (place % 4))); }
};

KERNFIT_INLINE bool is_zero(const u64* limbs) {
  u64 carry = 0;
  for (int place = 0; place < Total::limb_count; ++place, carry >>= 32) {
    carry += limbs[place];
    if (static_cast<u32>(carry) != 0) return false;
  }
  return true;
}

}  // namespace kernfit::linalg::checksum
