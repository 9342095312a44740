// All the byte products of a panel in one kernel, for Hopper. No int32 sum goes to memory.
#pragma once

#include "linalg/cuda/kernels/checksum.cuh"
#include "linalg/cuda/kernels/digits.cuh"
#include "linalg/cuda/kernels/elements.cuh"
#include "linalg/cuda/kernels/pipeline.cuh"

namespace kernfit::linalg::gpu {

template <class Element>
__device__ __forceinline__ void store_sums(const FusedArguments& arguments, Corner corner, const WarpgroupSums& sums) {
  const Strided& c = arguments.c;
  const int column = corner.column + cuda::lane_index() % 4 * 2;
  const PlainRing<u32> ring{Modulus()};
#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    if (corner.own_row(lower) >= arguments.rows) return;
    Element* const target = element<Element>(c, corner.own_row(lower), column);
    const int columns = arguments.columns - column;
    const bool takes_pairs = !arguments.adds && lies_together<2>(target, c.step);
    const auto pair_at = [&](int shift) { return sums + shift / 2 + lower * 2; };
    if (takes_pairs && corner.column + 2 * box_lines <= arguments.columns) {
#pragma unroll
      for (int shift = 0; shift < 2 * box_lines; shift += 8) put_together<2>(pair_at(shift), target + shift);
      continue;
    }
#pragma unroll
    for (int shift = 0; shift < 2 * box_lines; shift += 8)
      put_apart<2>(ring, pair_at(shift), target + shift * c.step, c.step, columns - shift, arguments.adds);
  }
}

// Takes the tile's share from the check's total. Beyond the edges of c the sums are zero.
template <class Element>
__device__ __forceinline__ void check_sums(const ResultSum& check, Corner corner, const WarpgroupSums& sums) {
  const u64 first_weight = check.first_column_weight + corner.column + cuda::lane_index() % 4 * 2;
  WeightedSum rows[2];
#pragma unroll
  for (int at = 0; at < box_lines; ++at)
    rows[at / 2 % 2].add(static_cast<Element>(sums[at]), checksum::weight(first_weight + at / 4 * 8 + at % 2));
  checksum::Total total;
  const auto weighted = [&](int lower) {
    return rows[lower].value() * checksum::weight(check.first_row_weight + corner.own_row(lower));
  };
  total.add_product(weighted(0) + weighted(1), -1);
  add_to_limbs(total, check.limbs);
}

// For a result of up to 32 bits. The levels run from the highest down, and the sums are shifted by a byte between them.
// A pair of blocks takes one tile.
template <class Element>
__device__ void multiply_digits(const FusedArguments& arguments) {
  const Corner corner(arguments, cuda::block_index() / 2);
  // Gives each level with the first of a's digits that has a partner in it, and how many do.
  const auto for_each_level = [&](const auto& visit) {
    const int last_a = 31 - __clz(static_cast<int>(arguments.used_digits[0] | 1));
    const int last_b = 31 - __clz(static_cast<int>(arguments.used_digits[1] | 1));
    for (int level = lesser<int>(last_a + last_b, sizeof(Element) - 1); level >= 0; --level) {
      const int first = greater(level - last_b, 0);
      visit(level, first, lesser(level, last_a) - first + 1);
    }
  };
  Pipeline pipeline(arguments);
  pipeline.run(
      [&] {
        for_each_level([&](int level, int first, int pairs) {
          pipeline.feed(corner, first, arguments.b_digits - 1 - (level - first), pairs);
        });
      },
      [&] {
        WarpgroupSums sums = {};
        for_each_level([&](int, int, int pairs) {
#pragma unroll
          for (u32& sum : sums) sum <<= 8;
          pipeline.multiply(sums, pairs);
        });
        store_sums<Element>(arguments, corner, sums);
        if (arguments.sum.limbs != nullptr) check_sums<Element>(arguments.sum, corner, sums);
      });
}

// A thread writes 16 bytes of each run of a row.
__device__ __forceinline__ void store_remainders(const FusedArguments& arguments, Corner corner, int plane,
                                                 const WarpgroupSums& sums) {
  const residues::ByteModulus modulus = arguments.basis.moduli[plane];
#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    const int row = corner.own_row(lower);
    auto* const target = element<char>(arguments.c, row, corner.column + cuda::lane_index() % 4 * 16, plane);
#pragma unroll
    for (int run = 0; run < 2 * box_lines; run += remainder_run) {
      cuda::Bytes16 bytes;
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const auto rest = [&](int at) { return modulus.remainder(sums[run / 2 + word * 8 + lower * 2 + at]); };
        bytes[word] = pack_bytes(rest(0), rest(1), rest(4), rest(5));
      }
      if (row < arguments.rows && corner.column + run < arguments.columns)
        *reinterpret_cast<cuda::Bytes16*>(target + run) = bytes;
    }
  }
}

// A pair of blocks takes one tile of one plane after another, so the next is loading while the last is stored. All the
// pairs work through the planes together, since one plane of each input is about what the L2 cache holds.
__device__ inline void multiply_residues(const FusedArguments& arguments) {
  const auto for_each_tile = [&](const auto& visit) {
    const int tiles = arguments.pairs_down * arguments.pairs_across;
    for (int at = cuda::block_index() / 2; at < tiles * arguments.basis.count; at += cuda::block_count() / 2)
      visit(Corner(arguments, at % tiles), at / tiles);
  };
  Pipeline pipeline(arguments);
  pipeline.run([&] { for_each_tile([&](Corner corner, int plane) { pipeline.feed(corner, plane, plane, 1); }); },
               [&] {
                 for_each_tile([&](Corner corner, int plane) {
                   WarpgroupSums sums;
#pragma unroll
                   for (u32& sum : sums) sum = arguments.basis.moduli[plane].sum_offset;
                   pipeline.multiply(sums, 1);
                   store_remainders(arguments, corner, plane, sums);
                 });
               });
}

}  // namespace kernfit::linalg::gpu
