// Halving a list of cells, a thread to a half. One kernel bounds them, and a second packs the survivors in order.
#pragma once

#include "fit/search/grid/bounds/cuda/arguments.hpp"
#include "fit/search/grid/bounds/cuda/lanes.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::fitting::gpu {

__device__ __forceinline__ u32 half_number() { return blockIdx.x * halving_threads + threadIdx.x; }

__device__ __forceinline__ u64 half_cell(const HalvingArguments& arguments, u32 half) {
  return arguments.cells[half / 2] + half % 2 * arguments.halving.jump;
}

// `Model::is_within(arguments, parameters)` says whether the cost may be within the limit.
template <class Model>
__device__ __forceinline__ bool survives(const HalvingArguments& arguments, u32 half) {
  if (half / 2 >= arguments.count || !arguments.halving.keeps(arguments.cells[half / 2], half % 2)) return false;
  Range parameters[Model::axes];
  u64 rest = half_cell(arguments, half);
#pragma unroll
  for (int axis = Model::axes - 1; axis >= 0; --axis) {
    const Ruler ruler = arguments.rulers[axis];
    const u64 before = rest / ruler.size;
    const Ends ends = ends_of_cell(ruler, arguments.tables, rest - before * ruler.size, arguments.shifts[axis]);
    parameters[axis] = {ends.low, ends.high, formula::never_nan};
    rest = before;
  }
  return Model::is_within(arguments, parameters);
}

template <class Model>
__device__ __forceinline__ void vote_on_halves(const HalvingArguments& arguments) {
  const bool is_kept = survives<Model>(arguments, half_number());
  const u32 votes = __ballot_sync(cuda::all_lanes, is_kept);
  if (cuda::lane_index() == 0) arguments.votes[half_number() / cuda::warp_size] = votes;
  const int count = __syncthreads_count(is_kept ? 1 : 0);
  if (threadIdx.x == 0) arguments.block_counts[blockIdx.x] = count;
}

__device__ __forceinline__ void pack_halves(const HalvingArguments& arguments) {
  constexpr u32 warps = halving_threads / cuda::warp_size;
  __shared__ u32 partial_sums[warps];
  u32 earlier = 0;
  for (u32 block = threadIdx.x; block < blockIdx.x; block += halving_threads) earlier += arguments.block_counts[block];
  earlier = cuda::sum_lanes<cuda::warp_size>(earlier);
  if (cuda::lane_index() == 0) partial_sums[cuda::warp_index()] = earlier;
  __syncthreads();

  const u32* const votes = arguments.votes + u64{blockIdx.x} * warps;
  u32 place = 0;
  for (int warp = 0; warp < static_cast<int>(warps); ++warp) {
    place += partial_sums[warp] + (warp < cuda::warp_index() ? __popc(votes[warp]) : 0);
  }
  const u32 lane_bit = 1U << cuda::lane_index();
  place += __popc(votes[cuda::warp_index()] & (lane_bit - 1));
  if ((votes[cuda::warp_index()] & lane_bit) != 0) arguments.kept[place++] = half_cell(arguments, half_number());
  if (half_number() == gridDim.x * halving_threads - 1) *arguments.kept_count = place;
}

}  // namespace kernfit::fitting::gpu
