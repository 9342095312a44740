// The arithmetic that the host and the GPU's kernels share, against the compiler's own division.
#include <gtest/gtest.h>

#include <random>

#include "linalg/residues.hpp"

namespace kernfit::testing {
namespace {

using linalg::Modulus;
using linalg::u128;
namespace residues = linalg::residues;

// Often at or beside a power of two, where estimates and carries go wrong.
u64 awkward_number(std::mt19937_64& random) {
  const u64 power = random() % 8 == 0 ? 0 : 1ULL << random() % 64;
  return random() % 2 == 0 ? power + random() % 3 - 1 : random() >> (random() % 2 == 0 ? 0 : random() % 64);
}

u64 plain_remainder(__int128 number, u64 modulus) { return static_cast<u64>((number % modulus + modulus) % modulus); }

TEST(ModularArithmetic, MatchesDivision) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 50'000; ++trial) {
    const u64 value = std::max(awkward_number(random), 2ULL);
    const Modulus modulus(value);
    const u64 bits = awkward_number(random);
    const u128 number = u128{awkward_number(random)} << 64 | bits;
    const u64 top = awkward_number(random);
    const auto upper = static_cast<u64>((u128{top} << 64 | number >> 64) % value);
    ASSERT_EQ(modulus.long_remainder(number, top), static_cast<u64>((u128{upper} << 64 | bits) % value)) << value;
    const __int128 half = static_cast<__int128>(number) / 2;
    ASSERT_EQ(modulus.signed_remainder(half), plain_remainder(half, value));
    ASSERT_EQ(modulus.add(top % value, bits % value), plain_remainder(__int128{top} + bits, value));
    for (const bool is_signed : {false, true}) {
      const long long balanced = modulus.balanced(bits, is_signed);
      ASSERT_TRUE(balanced >= modulus.lowest() && balanced <= modulus.highest());
      ASSERT_EQ(plain_remainder(balanced, value),
                plain_remainder(is_signed ? __int128{static_cast<long long>(bits)} : __int128{bits}, value));
    }
    if (value >> 32 != 0) continue;
    ASSERT_EQ(modulus.lifted(static_cast<u32>(bits), true) % value, plain_remainder(static_cast<int>(bits), value));
  }
}

TEST(Residues, FitSignedBytes) {
  std::mt19937_64 random(2);
  for (const residues::ByteModulus& modulus : residues::basis_of(residues::most_moduli).moduli) {
    EXPECT_GE(modulus.sum_offset, residues::deepest_sum << 14);
    for (u32 number = (1U << 31) - 600; number <= 1U << 31; ++number)
      ASSERT_EQ(modulus.remainder(number), number % modulus.value);
    for (int trial = 0; trial < 2000; ++trial) {
      const u64 bits = awkward_number(random);
      ASSERT_EQ(modulus.raised_residue(bits),
                plain_remainder(__int128{static_cast<long long>(bits)} + 128, modulus.value));
    }
  }
}

// As the kernels would work out the sum of `depth` products of `a` and `b`.
u64 by_residues(long long a, long long b, int depth, u64 modulus) {
  const int count = residues::count_moduli(std::abs(static_cast<double>(a) * static_cast<double>(b) * depth));
  const residues::Basis basis = residues::basis_of(count);
  const residues::Weights weights = residues::weights_of(count, modulus);
  residues::Reconstruction number;
  for (int place = 0; place < count; ++place) {
    const residues::ByteModulus& own = basis.moduli[place];
    const u32 sum = (own.raised_residue(a) - 128) * (own.raised_residue(b) - 128) * depth;
    number.add(weights, place / 4, own.remainder(own.sum_offset + sum) << 8 * (place % 4));
  }
  const u128 total = number.value(weights);
  return modulus == 0 ? static_cast<u64>(total) : Modulus(modulus).long_remainder(total);
}

TEST(Residues, GiveBackSumsOfAnySize) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 4000; ++trial) {
    const auto factor = [&] { return trial < 20 ? LLONG_MIN : static_cast<long long>(awkward_number(random)); };
    const long long a = factor();
    const long long b = factor();
    const int depth = trial % 2 == 0 ? residues::deepest_sum : static_cast<int>(random() % residues::deepest_sum);
    const u64 modulus = std::max(awkward_number(random), 2ULL);
    ASSERT_EQ(by_residues(a, b, depth, 0), static_cast<u64>(a) * b * depth);
    ASSERT_EQ(by_residues(a, b, depth, modulus),
              plain_remainder(__int128{plain_remainder(__int128{a} * b, modulus)} * depth, modulus));
  }
}

}  // namespace
}  // namespace kernfit::testing
