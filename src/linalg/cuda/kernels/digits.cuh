// Cutting integers into signed bytes for the tensor cores, and putting partial products together again.
#pragma once

#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

// Base-256 digits from -128 to 127 that add up to `value`, modulo its width. A small negative number has few.
template <class Sum>
__device__ Sum signed_digits(Sum value) {
  constexpr auto halves = static_cast<Sum>(0x8080808080808080ULL);
  return (value + halves) ^ halves;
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
