#include "linalg/residues.hpp"

#include <array>

namespace kernfit::linalg::residues {
namespace {

// Each is the greatest that shares no factor with those before it.
constexpr std::array<u32, most_moduli> byte_moduli{256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                                                   223, 217, 211, 199, 197, 193, 191, 181, 179};

constexpr ByteModulus prepare(u32 value) {
  u64 powers = 0;
  for (int shift = 0; shift < 64; shift += 8) powers |= (1ULL << shift) % value << shift;
  return {.value = value,
          .reciprocal = static_cast<u32>(divide_up<u64>(1ULL << 39, value)),
          .low_powers = static_cast<u32>(powers),
          .high_powers = static_cast<u32>(powers >> 32),
          .input_offset = static_cast<u32>((128 + value - (1ULL << 63) % value) % value),
          .sum_offset = (1U << 30) / value * value};
}

constexpr Basis whole_basis = [] {
  Basis basis{.count = most_moduli};
  for (int place = 0; place < most_moduli; ++place) basis.moduli[place] = prepare(byte_moduli[place]);
  return basis;
}();

}  // namespace

int count_moduli(double bound) {
  int count = 1;
  for (double most = reach * byte_moduli[0]; most < bound; ++count) most *= byte_moduli.at(count);
  return count;
}

Basis basis_of(int count) {
  Basis basis = whole_basis;
  basis.count = count;
  return basis;
}

Weights weights_of(int count, u64 modulus) {
  const Modulus ring(modulus);
  const auto times = [&](u64 a, u32 b) { return modulus == 0 ? a * b : ring.long_remainder(u128{a} * b); };
  Weights weights{};
  u64 all = 1;
  for (int place = 0; place < count; ++place) {
    const ByteModulus& own = whole_basis.moduli[place];
    u64 others = 1;
    u32 rest = 1;
    for (int other = 0; other < count; ++other) {
      if (other == place) continue;
      others = times(others, byte_moduli[other]);
      rest = own.remainder(rest * byte_moduli[other]);
    }
    u32 inverse = 1;
    while (own.remainder(rest * inverse) != 1) ++inverse;
    const u32 fraction = ((inverse << 16) + own.value / 2) / own.value;
    const u128 bytes = u128{fraction} << 64 | times(others, inverse);
    for (int at = 0; at < weight_bytes; ++at)
      weights.bytes[place / 4][at] |= static_cast<u32>(bytes >> 8 * at & 0xFF) << 8 * (place % 4);
    all = times(all, own.value);
  }
  weights.of_multiple = ring.negated(all);
  return weights;
}

}  // namespace kernfit::linalg::residues
