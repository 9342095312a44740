// Random numbers as pure functions of a key and a counter, so every device and thread count draws the same ones.
#pragma once

#include "core/portable.hpp"

namespace kernfit {

// The multipliers are those of the SplitMix64 and lowbias32 finalisers.
KERNFIT_INLINE constexpr u64 random_bits(u64 key, u64 counter) {
  u64 bits = key + (counter + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

// A cheaper mixer for inner loops. Its high bits are the good ones.
KERNFIT_INLINE constexpr u32 scramble(u32 bits) {
  bits = (bits ^ (bits >> 16)) * 0x7FEB352DU;
  return (bits ^ (bits >> 15)) * 0x846CA68BU;
}

// Uniform in [0, 1).
KERNFIT_INLINE constexpr double random_fraction(u64 key, u64 counter) {
  return static_cast<double>(random_bits(key, counter) >> 11) * 0x1p-53;
}

// A random permutation of 0 .. count - 1 that stores nothing: a Feistel network on a near-square rectangle of at least
// `count` cells, applied again to the few results that land outside. `count` is at most 2^31.
class Shuffle {
 public:
  KERNFIT_INLINE Shuffle(u32 count, u64 key) : count_(count) {
    // A tiny rectangle has too few round functions to mix well.
    constexpr u32 shortest_side = 4;
    width_ = greater(static_cast<u32>(::sqrt(static_cast<double>(count))), shortest_side);
    height_ = greater(divide_up(count, width_), shortest_side);
    for (int round = 0; round < rounds; ++round) keys_[round] = static_cast<u32>(random_bits(key, round));
  }

  KERNFIT_INLINE u32 operator()(u32 position) const {
    do {
      position = permuted(position / width_, position % width_);
    } while (position >= count_);
    return position;
  }

  // The results for `count` positions from `first`, in loops that the compiler can vectorise.
  template <int Capacity>
  KERNFIT_INLINE void fill(u32 first, u32 count, u32 (&results)[Capacity]) const {
    u32 rows[Capacity];
    for (u32 done = 0, row = first / width_, column = first % width_; done < count; ++row, column = 0) {
      const u32 run = lesser(count - done, width_ - column);
      for (u32 i = 0; i < run; ++i) {
        rows[done + i] = row;
        results[done + i] = column + i;
      }
      done += run;
    }
    const Shuffle unaliased = *this;
    for (u32 i = 0; i < count; ++i) results[i] = unaliased.permuted(rows[i], results[i]);
    for (u32 i = 0; i < count; ++i) {
      if (results[i] >= count_) results[i] = (*this)(results[i]);
    }
  }

 private:
  static constexpr int rounds = 4;

  KERNFIT_INLINE static u32 shifted(u32 value, u32 size, u32 noise) {
    const u32 sum = value + ((scramble(noise) >> 16) * size >> 16);
    return sum >= size ? sum - size : sum;
  }

  KERNFIT_INLINE u32 permuted(u32 row, u32 column) const {
    for (int round = 0; round < rounds; round += 2) {
      row = shifted(row, height_, column ^ keys_[round]);
      column = shifted(column, width_, row ^ keys_[round + 1]);
    }
    return row * width_ + column;
  }

  u32 count_;
  u32 width_ = 0;
  u32 height_ = 0;
  u32 keys_[rounds] = {};
};

}  // namespace kernfit
