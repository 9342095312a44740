// Exchanges between the shared memories of a cluster's blocks (sm_90 on). The ordinary cluster barrier also waits for
// every access to global memory, which takes longer than a small net's whole forward pass; these do not.
#pragma once

#include "runtime/cuda/device/async_copy.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::cuda {

// After it, every block may read what each block wrote to its own shared memory before it.
__device__ __forceinline__ void publish_to_cluster() {
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster;\n"
      "barrier.cluster.arrive.relaxed.aligned;\n"
      "barrier.cluster.wait.aligned;"
      :
      :
      : "memory");
}

// The same place in the shared memory of the cluster's block number `rank`.
template <class T>
__device__ __forceinline__ T* in_cluster_block(T* address, u32 rank) {
  T* mapped = nullptr;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(address), "r"(rank));
  return mapped;
}

// Counts the bytes that the cluster's blocks send to this one, in rounds of a known size. It must lie at the same place
// in every block, and no block may send before a cluster barrier that follows every block's last `receive`.
class Mailbox {
 public:
  __device__ explicit Mailbox(u64* counter) : counter_(shared_address(counter)) {
    if (thread_index() != 0) return;
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.mbarrier_init.release.cluster;"
                 :
                 : "r"(counter_)
                 : "memory");
  }

  // Writes `item`, a multiple of 8 bytes, at the place of `address` in block `rank`.
  template <class Item>
  __device__ __forceinline__ void send(u32 rank, void* address, const Item& item) const {
    const u32 to = remote(shared_address(address), rank);
    const u32 counter = remote(counter_, rank);
    const auto* words = reinterpret_cast<const u64*>(&item);
    if constexpr (sizeof(Item) == 8) {
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
                   :
                   : "r"(to), "l"(words[0]), "r"(counter)
                   : "memory");
    } else {
#pragma unroll
      for (u32 i = 0; i < sizeof(Item) / 8; i += 2) {
        asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];"
                     :
                     : "r"(to + 8 * i), "l"(words[i]), "l"(words[i + 1]), "r"(counter)
                     : "memory");
      }
    }
  }

  // Every thread of the block calls it, and may then read the round's `bytes`.
  __device__ __forceinline__ void receive(u32 bytes) {
    if (thread_index() == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" : : "r"(counter_), "r"(bytes) : "memory");
    }
    for (u32 done = 0; done == 0;) {
      asm volatile(
          "{\n.reg .pred done;\nmbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], %2;\n"
          "selp.u32 %0, 1, 0, done;\n}"
          : "=r"(done)
          : "r"(counter_), "r"(parity_)
          : "memory");
    }
    parity_ ^= 1U;
  }

 private:
  __device__ static u32 remote(u32 address, u32 rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
  }

  u32 counter_;
  u32 parity_ = 0;
};

}  // namespace kernfit::cuda
