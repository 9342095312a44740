// Working together within a warp, a block and a grid. Every sum has a fixed order.
#pragma once

#include "runtime/cuda/device/numbers.cuh"

namespace kernfit::cuda {

constexpr int warp_size = 32;
constexpr u32 all_lanes = 0xFFFFFFFFU;

__device__ __forceinline__ int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ __forceinline__ int warp_index() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ __forceinline__ int block_index() { return static_cast<int>(blockIdx.x); }
__device__ __forceinline__ int block_count() { return static_cast<int>(gridDim.x); }

// For a launch that starts early, before it touches memory. It also lets the next such launch start.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

// The block's dynamic shared memory, from `offset` bytes on.
template <class T>
__device__ __forceinline__ T* shared_memory(int offset = 0) {
  extern __shared__ Bytes16 dynamic_shared[];
  return reinterpret_cast<T*>(reinterpret_cast<char*>(dynamic_shared) + offset);
}

// Ends with a barrier.
__device__ inline void clear_shared_memory(int bytes) {
  for (u32 at = threadIdx.x; at < bytes / sizeof(Bytes16); at += blockDim.x) shared_memory<Bytes16>()[at] = {};
  __syncthreads();
}

// The mask of this thread's aligned group of `Lanes` lanes.
template <int Lanes>
__device__ __forceinline__ u32 own_lanes() {
  return (all_lanes >> (warp_size - Lanes)) << (lane_index() / Lanes * Lanes);
}

// Combines the values of each aligned group of `Lanes` lanes. All of the group get the same bits.
template <int Lanes, class T, class Combine>
__device__ __forceinline__ T combine_lanes(T value, const Combine& combine) {
  const u32 group = own_lanes<Lanes>();
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(group, value, distance));
  }
  return value;
}

template <int Lanes, class T>
__device__ __forceinline__ T sum_lanes(T value) {
  return combine_lanes<Lanes>(value, [](T a, T b) { return a + b; });
}

// Never fused with a product that made the value, as the other lanes get that product rounded.
template <int Lanes>
__device__ __forceinline__ double sum_lanes(double value) {
  return combine_lanes<Lanes>(value, [](double a, double b) { return __dadd_rn(a, b); });
}

// Writes the sum over the block to `totals[block_index()]`. It overwrites the start of shared memory.
__device__ inline void store_block_sum(double value, double* totals) {
  auto* const warp_sums = shared_memory<double>();
  value = sum_lanes<warp_size>(value);
  __syncthreads();
  if (lane_index() == 0) warp_sums[warp_index()] = value;
  __syncthreads();
  if (warp_index() != 0) return;
  value = sum_lanes<warp_size>(threadIdx.x < blockDim.x / warp_size ? warp_sums[lane_index()] : 0);
  if (lane_index() == 0) totals[block_index()] = value;
}

// A barrier for a row of the grid, in a cooperative launch unless that is one block. `arrivals` starts at zero and only
// counts up.
class GridBarrier {
 public:
  __device__ explicit GridBarrier(u32* arrivals) : arrivals_(arrivals) {}

  __device__ void sync() {
    expected_ += gridDim.x;
    __syncthreads();
    if (gridDim.x == 1) return;
    if (thread_index() == 0) {
      asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(arrivals_) : "memory");
      u32 arrived = 0;
      do {
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(arrived) : "l"(arrivals_) : "memory");
      } while (arrived < expected_);
    }
    __syncthreads();
  }

 private:
  u32* arrivals_;
  u32 expected_ = 0;
};

}  // namespace kernfit::cuda
