// Cutting integers into signed bytes for the tensor cores, and putting partial products together again.
#pragma once

#include "linalg/checksum.hpp"
#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

// Base-256 digits from -128 to 127 that add up to `value`, modulo its width. A small negative number has few.
template <class Sum>
__device__ Sum signed_digits(Sum value) {
  constexpr auto halves = static_cast<Sum>(0x8080808080808080ULL);
  return (value + halves) ^ halves;
}

template <class Sum>
__device__ Sum from_signed_digits(Sum digits) {
  constexpr auto halves = static_cast<Sum>(0x8080808080808080ULL);
  return (digits ^ halves) - halves;
}

// Adds a tile's share to the check's sums, a thread for each step. Whole warps must call it.
template <class Element, class Tile>
__device__ void add_to_sums(const Tile& tile, const SplitArguments& arguments, Index first_line, Index first_step) {
  static_assert(split_lines == cuda::warp_size);
  const int step = cuda::thread_index();
  const u32 own_weight = checksum::weight(arguments.sums.first_weight + first_line + cuda::lane_index());
  // With each half of a weight apart, no sum needs more than 64 bits.
  Index low = 0;
  Index high = 0;
#pragma unroll
  for (int line = 0; line < split_lines; ++line) {
    const u32 weight = __shfl_sync(cuda::all_lanes, own_weight, line);
    const auto value = static_cast<Index>(static_cast<Element>(from_signed_digits(tile[line][step])));
    low += value * static_cast<int>(weight & 0xFFFF);
    high += value * static_cast<int>(weight >> 16);
  }
  if (first_step + step >= arguments.depth) return;
  low += (high & 0xFFFF) << 16;
  auto* const halves = reinterpret_cast<u64*>(arguments.sums.halves + 2 * (first_step + step));
  atomicAdd(halves, u64{static_cast<u32>(low)});
  atomicAdd(halves + 1, static_cast<u64>((high >> 16) + (low >> 32)));
}

// The steps of a tile come out in a shuffled order, which spares bank conflicts. Both inputs get the same one.
// With `Reversed`, the highest digit comes first: the pairs of one level are then one long row of each input.
template <class Element, class Sum, int Digits, bool StepsAreNearer, bool Reversed>
__device__ void split(const SplitArguments& arguments) {
  using Loading = Share<split_lines, split_steps, StepsAreNearer>;
  __shared__ Sum tile[split_lines][split_steps + 1];
  const auto tiles_deep = static_cast<u32>(divide_up<Index>(arguments.depth, split_steps));
  const Index first_line = Index{blockIdx.x / tiles_deep} * split_lines;
  const Index first_step = Index{blockIdx.x % tiles_deep} * split_steps;

  Sum values[Loading::per_thread];
  Loading::load(element<Element>(arguments.source, first_line, first_step), arguments.source,
                remaining(arguments.lines, first_line, split_lines),
                remaining(arguments.depth, first_step, split_steps), values);
  Sum seen = 0;
#pragma unroll
  for (int turn = 0; turn < Loading::per_thread; ++turn) {
    seen |= tile[Loading::first_line() + Loading::line_shift(turn)][Loading::first_step() + Loading::step_shift(turn)] =
        signed_digits(values[turn]);
  }
  __syncthreads();

  const Index pitch = Index{tiles_deep} * split_steps;
  for (int line = cuda::warp_index(); line < split_lines; line += block_threads / cuda::warp_size) {
    signed char* const row = arguments.digits + (first_line + line) * Digits * pitch + first_step;
#pragma unroll
    for (int digit = 0; digit < Digits; ++digit) {
      u32 four = 0;
#pragma unroll
      for (int at = 0; at < 4; ++at)
        four |= static_cast<u32>(tile[line][cuda::lane_index() + at * cuda::warp_size] >> 8 * digit & 0xFF) << 8 * at;
      reinterpret_cast<u32*>(row + (Reversed ? Digits - 1 - digit : digit) * pitch)[cuda::lane_index()] = four;
    }
  }

  if (sizeof(Sum) == 4 && arguments.sums.halves != nullptr && cuda::thread_index() < split_steps)
    add_to_sums<Element>(tile, arguments, first_line, first_step);

  u32 used = 0;
#pragma unroll
  for (int digit = 0; digit < Digits; ++digit)
    used |= __any_sync(cuda::all_lanes, (seen >> 8 * digit & 0xFF) != 0) ? 1U << digit : 0;
  if (cuda::lane_index() == 0 && (used & ~*static_cast<volatile u32*>(arguments.used_digits)) != 0)
    atomicOr(arguments.used_digits, used);
}

// A thread takes four neighbouring columns.
template <class Part, class Sum, class Element>
__device__ void join(const JoinArguments& arguments) {
  const auto quads = static_cast<u32>(arguments.pitch / 4);
  const u32 quad = blockIdx.x * block_threads + threadIdx.x;
  const Index row = quad / quads;
  const Index first = Index{quad % quads} * 4;
  if (row >= arguments.rows) return;
  Sum sums[4] = {};
#pragma unroll 4
  for (int part = 0; part < arguments.count; ++part) {
    const Part* values = static_cast<const Part*>(arguments.parts) + part * arguments.part_size;
    const cuda::Quad<Part> four = reinterpret_cast<const cuda::Quad<Part>*>(values)[quad];
    const auto weight = static_cast<Sum>(1ULL << arguments.shift * part);
    for (int at = 0; at < 4; ++at) sums[at] += static_cast<Sum>(four[at]) * weight;
  }

  Element* const target = element<Element>(arguments.c, row, first);
  const bool is_whole =
      first + 4 <= arguments.columns && arguments.c.step == 1 && reinterpret_cast<u64>(target) % 16 == 0;
  if constexpr (alignof(Element) == sizeof(Sum)) {
    if (is_whole && !arguments.adds) {
      *reinterpret_cast<cuda::Quad<Sum>*>(target) = {{sums[0], sums[1], sums[2], sums[3]}};
      return;
    }
  }
  for (int at = 0; at < 4; ++at) {
    if (first + at >= arguments.columns) return;
    put(target[at * arguments.c.step], sums[at], arguments.adds);
  }
}

}  // namespace kernfit::linalg::gpu
