// A warpgroup's queue of bulk copies into shared memory, which runs some items ahead of their use.
#pragma once

#include "runtime/cuda/device/bulk_copy.cuh"
#include "runtime/cuda/device/warpgroup.cuh"

namespace kernfit::cuda {

// All the warpgroup's threads make each call. The first calls `fill(item, slot, barrier)`, which must tell the barrier
// to expect the bytes, and start their copies.
template <int Slots, int SlotBytes>
class CopyRing {
 public:
  // A barrier among the threads must come before any other call.
  __device__ CopyRing(char* slots, PhaseBarrier* barriers) : slots_(slots), barriers_(barriers) {
    if (index_in_warpgroup() < Slots) barriers[index_in_warpgroup()].start(1);
  }

  // All the items of the last run must have been taken.
  template <class Fill>
  __device__ __forceinline__ void start(u32 items, const Fill& fill) {
    first_ = taken_;
    items_ = items;
    if (index_in_warpgroup() != 0) return;
    fence_for_async();
#pragma unroll 1
    for (u32 item = 0; item < lesser<u32>(items, Slots); ++item) {
      const u32 slot = (first_ + item) % Slots;
      fill(item, slots_ + slot * SlotBytes, barriers_[slot]);
    }
  }

  // Calls `use(slot)` with the next item.
  template <class Use, class Fill>
  __device__ __forceinline__ void take(const Use& use, const Fill& fill) {
    const u32 slot = taken_ % Slots;
    barriers_[slot].await(taken_ / Slots % 2);
    use(slots_ + slot * SlotBytes);
    sync_warpgroup();
    const u32 next = taken_++ - first_ + Slots;
    if (index_in_warpgroup() == 0 && next < items_) fill(next, slots_ + slot * SlotBytes, barriers_[slot]);
  }

 private:
  char* slots_;
  PhaseBarrier* barriers_;
  // Over all the runs.
  u32 taken_ = 0;
  u32 first_ = 0;
  u32 items_ = 0;
};

}  // namespace kernfit::cuda
