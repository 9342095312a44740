// Dot products in one launch: each block leaves a partial sum, and the last to finish adds them up.
#pragma once

#include "linalg/cuda/kernels/elements.cuh"
#include "linalg/exact_sum.hpp"

namespace kernfit::linalg::gpu {

// Gives each thread its elements a round at a time, padded with zeros. Which they are depends only on their indices, so
// a strided vector sums to the same bits as a dense one.
template <class Shape, class Value, class Take>
__device__ void for_each_round(const DotArguments& arguments, const Take& take) {
  using A = typename Shape::A;
  using B = typename Shape::B;
  constexpr int group = 16 / greater(sizeof(A), sizeof(B));
  constexpr int groups = 4;
  constexpr Index round_size = Index{block_threads} * group * groups;
  for (Index round = blockIdx.x * round_size; round < arguments.count; round += gridDim.x * round_size) {
    Value a[groups * group];
    Value b[groups * group];
    const auto first_of = [&](int turn) { return round + (turn * block_threads + cuda::thread_index()) * group; };
    bool is_loaded = false;
    if constexpr (Shape::a_is_along) {
      is_loaded = round + round_size <= arguments.count;
#pragma unroll
      for (int turn = 0; turn < groups && is_loaded; ++turn) {
        const auto some_a =
            *reinterpret_cast<const cuda::Pack<A, group>*>(static_cast<const A*>(arguments.a.data) + first_of(turn));
        const auto some_b =
            *reinterpret_cast<const cuda::Pack<B, group>*>(static_cast<const B*>(arguments.b.data) + first_of(turn));
#pragma unroll
        for (int at = 0; at < group; ++at) {
          a[turn * group + at] = static_cast<Value>(some_a[at]);
          b[turn * group + at] = static_cast<Value>(some_b[at]);
        }
      }
    }
    if (!is_loaded) {
#pragma unroll
      for (int at = 0; at < groups * group; ++at) {
        const Index index = first_of(at / group) + at % group;
        a[at] = index < arguments.count ? static_cast<Value>(*element<A>(arguments.a, 0, index)) : Value();
        b[at] = index < arguments.count ? static_cast<Value>(*element<B>(arguments.b, 0, index)) : Value();
      }
    }
    take(a, b);
  }
}

// All the block's threads call it, after they have written what the last block is to read.
__device__ inline bool is_last_block(u32* finished_blocks) {
  __threadfence();
  __syncthreads();
  const bool is_last = __syncthreads_or(threadIdx.x == 0 && atomicAdd(finished_blocks, 1) == gridDim.x - 1);
  __threadfence();
  return is_last;
}

// Writes the sum of all the threads' totals.
template <class Element, class Ring, class Total>
__device__ void finish_dot(const DotArguments& arguments, const Ring& ring, Total total) {
  const auto add = [&](Total a, Total b) { return ring.add(a, b); };
  auto* const partial_sums = static_cast<volatile Total*>(arguments.partial_sums);
  total = combine_over_block(total, add);
  if (threadIdx.x == 0) partial_sums[blockIdx.x] = total;
  if (!is_last_block(arguments.finished_blocks)) return;
  total = 0;
  for (u32 block = threadIdx.x; block < gridDim.x; block += block_threads) total = add(total, partial_sums[block]);
  total = combine_over_block(total, add);
  if (threadIdx.x == 0) *static_cast<Element*>(arguments.result) = static_cast<Element>(total);
}

// A round is added up in `Sum`, and rounds in `Total`, which for float32 is double.
template <class Shape>
__device__ void plain_dot(const DotArguments& arguments) {
  using Sum = typename Shape::Sum;
  using Total = typename Shape::Total;
  Total total = 0;
  for_each_round<Shape, Sum>(arguments, [&]<int Count>(const Sum(&a)[Count], const Sum(&b)[Count]) {
    Sum sum = 0;
#pragma unroll
    for (int at = 0; at < Count; ++at) sum += a[at] * b[at];
    total += sum;
  });
  finish_dot<typename Shape::C>(arguments, PlainRing<Total>(arguments.modulus), total);
}

template <class Shape>
__device__ void modular_dot(const DotArguments& arguments) {
  using Bits = typename Shape::Sum;
  const ModularRing<Bits> ring(arguments.modulus);
  WideSum sum;
  for_each_round<Shape, Bits>(arguments, [&]<int Count>(const Bits(&a)[Count], const Bits(&b)[Count]) {
#pragma unroll
    for (int at = 0; at < Count; ++at)
      ring.add_product(sum, ring.factor(a[at], Shape::a_is_signed), ring.factor(b[at], Shape::b_is_signed));
  });
  finish_dot<typename Shape::C>(arguments, ring, ring.result(sum));
}

// Integer additions commute, so atomics leave the result the same on every run.
struct AddAtomically {
  exact::Limb* limbs;

  __device__ void operator()(int limb, exact::Limb amount) const {
    atomicAdd(reinterpret_cast<u64*>(limbs + limb), static_cast<u64>(amount));
  }
};

__device__ __noinline__ inline void spill(double value, AddAtomically add) {
  if (exact::is_finite(value)) exact::add_value(value, add);
}

__device__ __noinline__ inline void spill_product(double a, double b, AddAtomically add) {
  exact::add_product(a, b, add);
}

__device__ __noinline__ inline void spill_low_products(exact::Unrounded a, exact::Unrounded b, AddAtomically add) {
  exact::add_low_products(a, b, add);
}

__device__ __forceinline__ double high_part(double value) { return value; }
__device__ __forceinline__ double high_part(exact::Unrounded value) { return value.high; }

// `Shape::Sum` is the narrowest of float, double and `Unrounded` that holds both inputs.
template <class Shape>
__device__ void exact_dot(const DotArguments& arguments) {
  using Value = typename Shape::Sum;
  constexpr bool are_floats = sizeof(Value) == 4;
  __shared__ exact::Limb limbs[exact::limb_count];
  const int own = cuda::thread_index();
  if (own < exact::limb_count) limbs[own] = 0;
  __syncthreads();

  const AddAtomically add{limbs};
  exact::Expansion<double, are_floats ? 2 : 3> sum{};
  for_each_round<Shape, Value>(arguments, [&]<int Count>(const Value(&a)[Count], const Value(&b)[Count]) {
#pragma unroll
    for (int at = 0; at < Count; ++at) {
      if constexpr (sizeof(Value) > sizeof(double)) spill_low_products(a[at], b[at], add);
      const double x = high_part(a[at]);
      const double y = high_part(b[at]);
      const double product = __dmul_rn(x, y);
      const bool is_plain = (fabs(product) >= exact::least_plain_product || x == 0 || y == 0) &&
                            fabs(product) <= exact::most_plain_product;
      if (!are_floats && !is_plain) {
        spill_product(x, y, add);
        continue;
      }
      if (const double rest = sum.add(product); rest != 0) spill(rest, add);
      if constexpr (!are_floats) {
        if (const double rest = sum.add(fma(x, y, -product), 1); rest != 0) spill(rest, add);
      }
    }
  });
  exact::add_value(sum.terms[0], add);
  for (int at = 1; at < (are_floats ? 2 : 3); ++at) spill(sum.terms[at], add);
  __syncthreads();

  // Each limb passes its carry on, so that the sum over all blocks has room.
  const AddAtomically add_to_all{static_cast<exact::Limb*>(arguments.partial_sums)};
  if (own < exact::limb_count && limbs[own] != 0) {
    const bool carries = own < exact::digit_limbs - 1;
    add_to_all(own, carries ? limbs[own] & 0xFFFFFFFF : limbs[own]);
    if (carries) add_to_all(own + 1, limbs[own] >> 32);
  }
  if (!is_last_block(arguments.finished_blocks)) return;
  if (own < exact::limb_count) limbs[own] = static_cast<volatile exact::Limb*>(arguments.partial_sums)[own];
  __syncthreads();
  using C = typename Shape::C;
  if (own == 0) *static_cast<C*>(arguments.result) = static_cast<C>(exact::rounded(limbs, sizeof(C) == 4));
}

}  // namespace kernfit::linalg::gpu
