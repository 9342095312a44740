// Hopper's warpgroups: four warps that multiply matrices straight from shared memory.
#pragma once

#include "runtime/cuda/device/threads.cuh"
#include "runtime/cuda/tile_shapes.hpp"

namespace kernfit::cuda {

// The shuffle shows the compiler that it is the same throughout a warp.
__device__ __forceinline__ int warpgroup_index() { return __shfl_sync(all_lanes, thread_index() / warpgroup_size, 0); }
__device__ __forceinline__ int index_in_warpgroup() { return static_cast<int>(threadIdx.x % warpgroup_size); }

// Barrier 0 is the whole block's.
template <int Threads>
__device__ __forceinline__ void sync_at(int barrier) {
  asm volatile("bar.sync %0, %1;" : : "r"(barrier), "n"(Threads) : "memory");
}
__device__ __forceinline__ void sync_warpgroup() { sync_at<warpgroup_size>(1 + thread_index() / warpgroup_size); }

__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Until no more than `Pending` of the committed groups are still running.
template <int Pending>
__device__ __forceinline__ void await_product_groups() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
}

}  // namespace kernfit::cuda
