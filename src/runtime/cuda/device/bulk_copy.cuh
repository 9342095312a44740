// Hopper's copy engine, which moves runs of bytes between global and shared memory while the threads do other work.
#pragma once

#include "runtime/cuda/device/async_copy.cuh"

namespace kernfit::cuda {

// A phase ends when all its arrivals, and all the bytes that it was told to expect, have come.
class PhaseBarrier {
 public:
  __device__ void start(u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(address()), "r"(arrivals) : "memory");
  }

  __device__ void arrive_expecting(u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" : : "r"(address()), "r"(bytes) : "memory");
  }

  // At the barrier in the same place of another block of the cluster, or of this one.
  __device__ void arrive_in(u32 block) {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [remote]; "
        "}"
        :
        : "r"(address()), "r"(block)
        : "memory");
  }

  // Phases alternate between 0 and 1. The one before the first counts as ended.
  __device__ void await(u32 phase) const {
    for (u32 has_ended = 0; has_ended == 0;) {
      asm volatile(
          "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; selp.u32 %0, 1, 0, ended; }"
          : "=r"(has_ended)
          : "r"(address()), "r"(phase)
          : "memory");
    }
  }

  __device__ u32 address() const { return shared_address(&state_); }

 private:
  u64 state_;
};

// The copy engine and the warpgroups' products reach memory by a path of their own. These order their accesses after
// the ordinary ones that this thread has made or seen.
__device__ __forceinline__ void fence_shared_for_async() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
__device__ __forceinline__ void fence_for_async() { asm volatile("fence.proxy.async;" ::: "memory"); }

// Here and below, addresses and lengths are multiples of 16.
__device__ __forceinline__ void start_bulk_load(void* to, const void* from, u32 bytes, const PhaseBarrier& landed) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               :
               : "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(landed.address())
               : "memory");
}

__device__ __forceinline__ void start_bulk_store(void* to, const void* from, u32 bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               :
               : "l"(to), "r"(shared_address(from)), "r"(bytes)
               : "memory");
}

__device__ __forceinline__ void end_store_group() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Until all but this thread's `Pending` latest groups have been read from shared memory.
template <int Pending>
__device__ __forceinline__ void await_store_sources() {
  asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(Pending) : "memory");
}

// Until all of this thread's have been written.
__device__ __forceinline__ void await_stores() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

}  // namespace kernfit::cuda
