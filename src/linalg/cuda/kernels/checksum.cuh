// The check of an integer product. A term is one step of the depth, or one row of the result, and has a few lanes.
#pragma once

#include "linalg/checksum.hpp"
#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

// This lane's share of the weighted sum over the lines, at one step.
template <class Element>
__device__ checksum::Sum sum_lines(const Strided& array, Index lines, Index step, Index batch, u64 first_weight,
                                   int lanes) {
  checksum::Sum sum = 0;
#pragma unroll 4
  for (Index line = cuda::lane_index() % lanes; line < lines; line += lanes) {
    sum +=
        static_cast<checksum::Sum>(*element<Element>(array, line, step, batch)) * checksum::weight(first_weight + line);
  }
  return sum;
}

// The whole warp must call it.
__device__ inline checksum::Sum join_lanes(checksum::Sum sum, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    const u64 low = __shfl_xor_sync(cuda::all_lanes, static_cast<u64>(sum), distance);
    const u64 high = __shfl_xor_sync(cuda::all_lanes, static_cast<u64>(sum >> 64), distance);
    sum += static_cast<checksum::Sum>(checksum::Half{high} << 64 | low);
  }
  return sum;
}

template <class Shape>
__device__ void check_product(const CheckArguments& given) {
  const int lanes = given.lanes;
  const Index batch_terms = given.depth + given.rows;
  const Index terms = given.batches * batch_terms;
  const Index block_terms = block_threads / lanes;
  const u64 first_column = given.seed + checksum::column_offset;
  checksum::Total total;
  for (Index first = cuda::block_index() * block_terms; first < terms; first += cuda::block_count() * block_terms) {
    const Index term = first + cuda::thread_index() / lanes;
    const Index batch = term / batch_terms;
    const Index step = term % batch_terms;
    const u64 first_row = given.seed + batch * given.rows;
    checksum::Sum left = 0;
    checksum::Sum right = 0;
    if (term < terms && step < given.depth) {
      left = sum_lines<typename Shape::A>(given.a, given.rows, step, batch, first_row, lanes);
      right = sum_lines<typename Shape::B>(given.b, given.columns, step, batch, first_column, lanes);
    } else if (term < terms) {
      const Index row = step - given.depth;
      if (cuda::lane_index() % lanes == 0) left = -Index{checksum::weight(first_row + row)};
      right = sum_lines<typename Shape::C>(given.c, given.columns, row, batch, first_column, lanes);
    }
    // The term is linear in `left`, so only one factor need be whole.
    total.add_product(left, join_lanes(right, lanes));
  }
#pragma unroll
  for (int place = 0; place < checksum::Total::limb_count; ++place) {
    const u64 limb = cuda::sum_lanes<cuda::warp_size>(total.limb(place));
    if (cuda::lane_index() == 0) atomicAdd(given.limbs + place, limb);
  }
}

}  // namespace kernfit::linalg::gpu
