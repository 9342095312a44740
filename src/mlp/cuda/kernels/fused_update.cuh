// How the fused plan's blocks turn their gradients into new weights in everyone's shared memory.
#pragma once

#include "mlp/cuda/kernels/fused_memory.cuh"
#include "mlp/cuda/kernels/state.cuh"

namespace kernfit::mlp::gpu {

// For one block, or a cluster. Each thread owns a few quads: it fetches their gradient from every block and hands the
// new weights to every block. A small net's master weights and moments stay in registers for the whole launch.
template <class Config>
class OnChipUpdate {
  using Real = typename Config::Real;
  using Memory = FusedMemory<Config>;
  static constexpr int quads = Memory::global_count / 4;
  static constexpr int per_block = divide_up(quads, Config::blocks);
  static constexpr int per_thread = divide_up(per_block, Config::threads);
  static constexpr bool in_registers = per_thread * sizeof(Real) * (1 + moment_count(Config::rule)) <= 36;

 public:
  __device__ explicit OnChipUpdate(const TrainArguments<Real>& arguments) : state_(arguments.state) {
    if constexpr (in_registers) {
      for_each_owned([&](int slot, int at) {
        owned_[slot].load(state_, at);
        places_[slot] = Memory::shared_place(at);
      });
    }
  }

  __device__ __forceinline__ void apply(const Updater<Real>& optimizer) {
    sync();
    for_each_owned([&](int slot, int at) {
      QuadState<Config>& quad = owned_[in_registers ? slot : 0];
      if constexpr (!in_registers) quad.load(state_, at);
      const int place = in_registers ? places_[slot] : Memory::shared_place(at);
      Quad<Real> sums{};
#pragma unroll
      for (int turn = 0; turn < Config::blocks; ++turn)
        sums += load_as<Real, 4>(peer(Memory::gradients() + place, turn));
      quad.update(optimizer, at < Memory::first_global_bias, sums);
#pragma unroll
      for (int turn = 0; turn < Config::blocks; ++turn) store_as(peer(Memory::weights() + place, turn), quad.weights);
      if constexpr (!in_registers) quad.store(state_, at);
    });
    // A lone block meets its barrier when it waits for the next chunk.
    if constexpr (Config::team == Team::cluster) sync();
  }

  __device__ void finish() {
    if constexpr (in_registers) for_each_owned([&](int slot, int at) { owned_[slot].store(state_, at); });
  }

 private:
  __device__ static void sync() {
    if constexpr (Config::team == Team::cluster) {
      sync_cluster();
    } else {
      __syncthreads();
    }
  }

  // Each block starts with itself, so that they do not all call on the same peer at once.
  template <class T>
  __device__ static T* peer(T* address, int turn) {
    if constexpr (Config::team == Team::cluster) {
      if (turn > 0) return in_cluster_block(address, (blockIdx.x + turn) % Config::blocks);
    }
    return address;
  }

  // Calls `visit(slot, place in Layout)`.
  template <class Visit>
  __device__ __forceinline__ static void for_each_owned(const Visit& visit) {
#pragma unroll 9
    for (int slot = 0; slot < per_thread; ++slot) {
      const int within_block = slot * Config::threads + thread_index();
      const int quad = block_index() * per_block + within_block;
      if (within_block < per_block && quad < quads) visit(slot, 4 * quad);
    }
  }

  const StatePointers<Real>& state_;
  QuadState<Config> owned_[in_registers ? per_thread : 1];
  int places_[in_registers ? per_thread : 1];
};

// For blocks all over the chip, which can meet only in global memory. It pays when a batch is many thousands of rows.
template <class Config>
class GridUpdate {
  using Real = typename Config::Real;
  using Memory = FusedMemory<Config>;

 public:
  __device__ explicit GridUpdate(const TrainArguments<Real>& arguments)
      : state_(arguments.state), barrier_(arguments.steps.arrivals) {}

  __device__ __forceinline__ void apply(const Updater<Real>& optimizer) {
    constexpr int count = Memory::global_count;
    __syncthreads();
    Real* const partial = state_.partial_gradients + block_index() * count;
    for (int at = 4 * thread_index(); at < count; at += 4 * Config::threads) {
      store_as(partial + at, load_as<Real, 4>(Memory::gradients() + Memory::shared_place(at)));
    }
    barrier_.sync();
    apply_partial_gradients<Config, Config::blocks>(state_, optimizer, count, Memory::first_global_bias);
    barrier_.sync();
    Memory::start_loading_weights(state_.operands);
  }

  __device__ void finish() { await_copies<0>(); }

 private:
  const StatePointers<Real>& state_;
  GridBarrier barrier_;
};

}  // namespace kernfit::mlp::gpu
