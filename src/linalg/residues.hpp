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

// With P the product of the moduli, let W be the number below P that leaves 1 by one modulus and 0 by the others. The
// number with remainders r is Σ r W − k P, where k is the whole number nearest to Σ r W / P.
struct Weights {
  // The most that keep Σ r W / P in 32 bits. Its error is then under 0.005.
  static constexpr int fraction_bits = 19;

  // Each W, and −P, in the ring of the result.
  u64 of_remainder[most_moduli];
  u64 of_multiple;
  // Each W / P.
  u32 fractions[most_moduli];
};

// Puts together a number that is within ±0.49 P.
class Reconstruction {
 public:
  KERNFIT_INLINE void add(const Weights& weights, int place, u32 remainder) {
    add_multiple(weights.of_remainder[place], remainder);
    multiples_ += remainder * weights.fractions[place];
  }

  // Equal to the number in the ring of the result.
  KERNFIT_INLINE __int128 finish(const Weights& weights) {
    add_multiple(weights.of_multiple, multiples_ >> Weights::fraction_bits);
    return static_cast<__int128>(low_ + (u128{high_} << 32));
  }

 private:
  // With the halves of a weight apart, nothing carries.
  KERNFIT_INLINE void add_multiple(u64 weight, u32 times) {
    low_ += u64{static_cast<u32>(weight)} * times;
    high_ += u64{static_cast<u32>(weight >> 32)} * times;
  }

  u64 low_ = 0;
  u64 high_ = 0;
  u32 multiples_ = 1U << (Weights::fraction_bits - 1);
};

// The fewest moduli that give back any number within ±`bound`.
int count_moduli(double bound);
Basis basis_of(int count);
// For results modulo `modulus`, or modulo 2^64 if that is 0.
Weights weights_of(int count, u64 modulus);

}  // namespace kernfit::linalg::residues
