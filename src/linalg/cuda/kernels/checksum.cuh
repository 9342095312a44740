// The check of an integer product. A block takes a strip at a time: some steps of the depth, or some rows of the
// result. A few lanes share each group of four steps in it.
#pragma once

#include "linalg/checksum.hpp"
#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

using checksum::Sum;

// Of up to 2^14 elements of up to 32 bits. With each half of a weight apart, no sum needs more than 64.
class WeightedSum {
 public:
  template <class Element>
  __device__ void add(Element element, u32 weight) {
    low_ += static_cast<Index>(element) * static_cast<int>(weight & 0xFFFF);
    high_ += static_cast<Index>(element) * static_cast<int>(weight >> 16);
  }

  __device__ Sum value() const { return low_ + Sum{high_} * (1 << 16); }

 private:
  Index low_ = 0;
  Index high_ = 0;
};

// Whole warps must call it.
__device__ __forceinline__ void add_to_limbs(const checksum::Total& total, u64* limbs) {
#pragma unroll
  for (int place = 0; place < checksum::Total::limb_count; ++place) {
    const u64 limb = cuda::sum_lanes<cuda::warp_size>(total.limb(place));
    if (cuda::lane_index() == 0 && limb != 0) atomicAdd(limbs + place, limb);
  }
}

// The groups of all the batches are numbered in one sequence.
struct Group {
  Index batch;
  Index first_step;
  // 0 past the last batch.
  int steps;

  __device__ Group(Index number, Index length, Index batches) {
    const Index per_batch = divide_up<Index>(length, check_steps);
    batch = number / per_batch;
    first_step = (number - batch * per_batch) * check_steps;
    steps = batch < batches ? remaining(length, first_step, check_steps) : 0;
  }
};

// An array, to be summed over its lines.
struct Operand {
  const Strided& array;
  Index lines;
  Index length;
  u64 first_weight;
  // How many weights each batch moves on by.
  Index batch_weights;
  int lanes;
};

// One lane's share of a group's weighted sums.
template <class Element>
__device__ __forceinline__ void sum_lines(const Operand& operand, const Group& group, int lane, int lanes,
                                          Sum (&sums)[check_steps]) {
  const Strided& array = operand.array;
  const Element* const first = element<Element>(array, 0, group.first_step, group.batch);
  const u64 first_weight = operand.first_weight + group.batch * operand.batch_weights;
  const auto add_all = [&](const auto& load) {
#pragma unroll 8
    for (Index line = lane; line < operand.lines; line += lanes) {
      const cuda::Quad<Element> values = load(first + line * array.line);
      const u32 weight = checksum::weight(first_weight + line);
#pragma unroll
      for (int at = 0; at < check_steps; ++at) sums[at] += static_cast<Sum>(values[at]) * weight;
    }
  };
  using Four = cuda::Quad<Element>;
  const u64 addresses = reinterpret_cast<u64>(first) | array.line * sizeof(Element);
  if (group.steps == check_steps && array.step == 1 && addresses % alignof(Four) == 0) {
    add_all([](const Element* at) { return *reinterpret_cast<const Four*>(at); });
  } else if (group.steps > 0) {
    // Steps past the end repeat the last, and their sums are not used.
    const auto offset = [&](int step) { return lesser(step, group.steps - 1) * array.step; };
    add_all([&](const Element* at) { return Four{{at[0], at[offset(1)], at[offset(2)], at[offset(3)]}}; });
  }
}

// Sets `whole[n]` to the sum at place `n × block_threads + thread` of the strip. The whole block must call it.
template <class Element>
__device__ void sum_strip(const Operand& operand, Index strip, const CheckArguments& given,
                          Sum (&parts)[check_steps * block_threads], Sum (&whole)[check_steps]) {
  const int lanes = operand.lanes;
  const int groups = block_threads / lanes;
  const int thread = cuda::thread_index();
  // Neighbouring threads read neighbouring memory.
  const bool steps_are_nearer = llabs(operand.array.step) < llabs(operand.array.line);
  const int own = steps_are_nearer ? thread % groups : thread / lanes;
  const int lane = steps_are_nearer ? thread / groups : thread % lanes;
  const Group group(strip * groups + own, operand.length, given.batches);
  Sum sums[check_steps] = {};
  sum_lines<Element>(operand, group, lane, lanes, sums);
  __syncthreads();
#pragma unroll
  for (int at = 0; at < check_steps; ++at)
    parts[(lane * groups + own) * check_steps + at] = at < group.steps ? sums[at] : 0;
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < check_steps; ++turn) {
    whole[turn] = 0;
    const int place = turn * block_threads + thread;
    if (place >= groups * check_steps) continue;
    for (int other = 0; other < lanes; ++other) whole[turn] += parts[other * groups * check_steps + place];
  }
}

template <class Shape>
__device__ void check_product(const CheckArguments& given) {
  __shared__ Sum parts[check_steps * block_threads];
  const u64 first_column = given.seed + checksum::column_offset;
  checksum::Total total;
  const Index steps = given.halves == nullptr ? 0 : given.batches * given.depth;
  const auto gathered = [&](Index at) { return given.halves[2 * at] + given.halves[2 * at + 1] * (Sum{1} << 32); };
  for (Index at = Index{blockIdx.x} * block_threads + threadIdx.x; at < steps; at += Index{gridDim.x} * block_threads)
    total.add_product(gathered(at), gathered(steps + at));
  for (Index strip = cuda::block_index(); strip < given.input_strips + given.result_strips;
       strip += cuda::block_count()) {
    Sum left[check_steps];
    Sum right[check_steps];
    if (strip < given.input_strips) {
      sum_strip<typename Shape::A>({given.a, given.rows, given.depth, given.seed, given.rows, given.input_lanes}, strip,
                                   given, parts, left);
      sum_strip<typename Shape::B>({given.b, given.columns, given.depth, first_column, 0, given.input_lanes}, strip,
                                   given, parts, right);
    } else {
      // The last rows of the result are still in the cache.
      const Index own = given.input_strips + given.result_strips - 1 - strip;
      sum_strip<typename Shape::C>({given.c, given.columns, given.rows, first_column, 0, given.result_lanes}, own,
                                   given, parts, right);
#pragma unroll
      for (int turn = 0; turn < check_steps; ++turn) {
        const int place = turn * block_threads + cuda::thread_index();
        const Group group(own * (block_threads / given.result_lanes) + place / check_steps, given.rows, given.batches);
        left[turn] =
            -Index{checksum::weight(given.seed + group.batch * given.rows + group.first_step + place % check_steps)};
      }
    }
#pragma unroll
    for (int turn = 0; turn < check_steps; ++turn) {
      if (right[turn] != 0) total.add_product(left[turn], right[turn]);
    }
  }
  add_to_limbs(total, given.limbs);
}

}  // namespace kernfit::linalg::gpu
