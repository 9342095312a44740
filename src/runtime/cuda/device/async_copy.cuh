// Copies from global to shared memory that run in the background. Before sm_80 they are plain loads and stores.
#pragma once

#include "runtime/cuda/device/numbers.cuh"

namespace kernfit::cuda {

__device__ __forceinline__ u32 shared_address(const void* address) {
  return static_cast<u32>(__cvta_generic_to_shared(address));
}

// Copies 16 bytes, or writes zeros if they are not `present`. `from` must be a valid address even so.
__device__ __forceinline__ void start_copy(void* to, const void* from, bool present = true) {
  if constexpr (KERNFIT_CAPABILITY < 80) {
    *static_cast<Bytes16*>(to) = present ? *static_cast<const Bytes16*>(from) : Bytes16{};
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(present ? 16 : 0)
                 : "memory");
  }
}

// The same for 4 bytes, from sm_80 on.
__device__ __forceinline__ void start_word_copy(void* to, const void* from, bool present) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
               :
               : "r"(shared_address(to)), "l"(from), "r"(present ? 4 : 0)
               : "memory");
}

// Makes one group of the copies that this thread has started since the last call.
__device__ __forceinline__ void end_copy_group() {
  if constexpr (KERNFIT_CAPABILITY >= 80) asm volatile("cp.async.commit_group;" : : : "memory");
}

// Waits until all but this thread's `Pending` latest groups have arrived.
template <int Pending>
__device__ __forceinline__ void await_own_copies() {
  if constexpr (KERNFIT_CAPABILITY >= 80) asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
}

// Waits until all but the block's `Pending` latest groups have arrived, for every thread to see.
template <int Pending>
__device__ __forceinline__ void await_copies() {
  await_own_copies<Pending>();
  __syncthreads();
}

}  // namespace kernfit::cuda
