// Integers as their residues modulo coprime numbers of one byte. A product of matrices is then one product of bytes for
// each modulus, and the Chinese remainder theorem gives the whole sums back. NVRTC reads this too.
#pragma once

#include "linalg/modular.hpp"

namespace kernfit::linalg::residues {

// Their product passes 2^147, and the deepest sum of 64-bit products is within ±2^142.
constexpr int most_moduli = 19;
// Keeps a sum of products of signed bytes, with `ByteModulus::sum_offset`, between 0 and 2^31.
constexpr int deepest_sum = (1 << 16) - 128;

// Adds the four products of unsigned bytes.
KERNFIT_INLINE u32 add_byte_products(u32 sum, u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __dp4a(a, b, sum);
#else
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
  return sum;
#endif
}

// From 129 to 256.
struct ByteModulus {
  u32 value;
  // 2^39 / value, rounded up.
  u32 reciprocal;
  // Byte n of the two is the remainder of 256^n.
  u32 low_powers;
  u32 high_powers;
  // The remainder of 128 − 2^63.
  u32 input_offset;
  // The greatest multiple up to 2^30.
  u32 sum_offset;

  // For a number up to 2^31.
  KERNFIT_INLINE u32 remainder(u32 number) const {
    return number - (static_cast<u32>(u64{number} * reciprocal >> 32) >> 7) * value;
  }

  // 128 more than a residue, which fits a signed byte, of the signed number with these bits.
  KERNFIT_INLINE u32 raised_residue(u64 bits) const {
    const u32 low = add_byte_products(input_offset, static_cast<u32>(bits), low_powers);
    return remainder(add_byte_products(low, static_cast<u32>(bits >> 32) ^ 0x80000000U, high_powers));
  }
};

struct Basis {
  int count;
  ByteModulus moduli[most_moduli];
};

// Remainders are put together four at a time, a byte of their weights at a time.
constexpr int groups = divide_up(most_moduli, 4);
constexpr int weight_bytes = 10;

// With P the product of the moduli, let W be the number below P that leaves 1 by one modulus and 0 by the others. The
// number with remainders r is Σ r W − k P, where k is the whole number nearest to Σ r W / P.
struct Weights {
  // The 8 bytes of each W in the ring of the result, and then 2 of the fraction W / P. A word has one from each
  // modulus.
  u32 bytes[groups][weight_bytes];
  // −P in that ring.
  u64 of_multiple;
};

// The rounding of the fractions moves their sum by under 0.04, so k is right for a number within this many P of zero.
constexpr double reach = 0.46;

class Reconstruction {
 public:
  // A byte for each modulus of the group.
  KERNFIT_INLINE void add(const Weights& weights, int group, u32 remainders) {
    KERNFIT_UNROLL
    for (int at = 0; at < weight_bytes; ++at)
      sums_[at] = add_byte_products(sums_[at], remainders, weights.bytes[group][at]);
  }

  // Equal to the number in the ring of the result, and below 2^78.
  KERNFIT_INLINE u128 value(const Weights& weights) const {
    const u32 multiples = (pair(8) + (1U << 15)) >> 16;
    const u64 low = pair(0) + (u64{pair(2)} << 16);
    const u64 high = pair(4) + (u64{pair(6)} << 16);
    return low + (u128{high} << 32) + u128{weights.of_multiple} * multiples;
  }

 private:
  KERNFIT_INLINE u32 pair(int first) const { return sums_[first] + (sums_[first + 1] << 8); }

  // Each is below 2^21.
  u32 sums_[weight_bytes] = {};
};

// The fewest moduli that give back any number within ±`bound`.
int count_moduli(double bound);
Basis basis_of(int count);
// For results modulo `modulus`, or modulo 2^64 if that is 0.
Weights weights_of(int count, u64 modulus);

}  // namespace kernfit::linalg::residues
