// How the fused plan's blocks turn their gradients into new weights in everyone's shared memory.
#pragma once

#include "mlp/engine/cuda/kernels/fused_memory.cuh"
#include "mlp/engine/cuda/kernels/state.cuh"
#include "runtime/cuda/device/cluster.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
struct BlockExchange {
  using Real = typename Config::Real;
  using Memory = FusedMemory<Config>;

  __device__ void begin() const { __syncthreads(); }
  __device__ Quad<Real> gradient(int place) const { return load_as<Real, 4>(Memory::gradients() + place); }
  __device__ void share(int place, const Quad<Real>& weights) const { store_as(Memory::weights() + place, weights); }
  // The block meets at a barrier when it waits for its next chunk.
  __device__ void end() const {}
  __device__ void leave() const {}
};

// Each block takes its peers in turn from itself on, so that they do not all call on the same one at once.
template <class Config>
class ClusterExchange {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  using Memory = FusedMemory<Config>;

 public:
  __device__ void begin() const { publish_to_cluster(); }

  __device__ Quad<Real> gradient(int place) const {
    Quad<Real> sums = load_as<Real, 4>(Memory::gradients() + place);
#pragma unroll
    for (int turn = 1; turn < Config::blocks; ++turn) {
      sums += load_as<Real, 4>(in_cluster_block(Memory::gradients() + place, peer(turn)));
    }
    return sums;
  }

  __device__ void share(int place, const Quad<Real>& weights) const {
    Quad<Operand> operands;
    store_as(operands.items, weights);
#pragma unroll
    for (int turn = 0; turn < Config::blocks; ++turn) mailbox_.send(peer(turn), Memory::weights() + place, operands);
  }

  // All the weights having come also shows that every peer is done with this block's gradients.
  __device__ void end() { mailbox_.receive(Memory::global_count * sizeof(Operand)); }
  // No block may exit while a peer could still reach into it.
  __device__ void leave() const { publish_to_cluster(); }

 private:
  __device__ static u32 peer(int turn) { return (blockIdx.x + turn) % Config::blocks; }

  Mailbox mailbox_{Memory::mailbox()};
};

// For one block, or a cluster. Each thread owns a few quads: it fetches their gradient from every block and hands the
// new weights to every block. A small net's master weights and moments stay in registers for the whole launch.
template <class Config, class Exchange>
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

  __device__ __forceinline__ void apply(StepUpdater<Config>& optimizer) {
    exchange_.begin();
    for_each_owned([&](int slot, int at) {
      QuadState<Config>& quad = owned_[in_registers ? slot : 0];
      if constexpr (!in_registers) quad.load(state_, at);
      const int place = in_registers ? places_[slot] : Memory::shared_place(at);
      quad.update(optimizer, at < Memory::first_global_bias, exchange_.gradient(place));
      exchange_.share(place, quad.weights);
      if constexpr (!in_registers) quad.store(state_, at);
    });
    exchange_.end();
  }

  __device__ void finish() {
    if constexpr (in_registers) for_each_owned([&](int slot, int at) { owned_[slot].store(state_, at); });
    exchange_.leave();
  }

 private:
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
  Exchange exchange_;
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

  __device__ __forceinline__ void apply(StepUpdater<Config>& optimizer) {
    constexpr int count = Memory::global_count;
    if constexpr (Config::copies == 1) {
      __syncthreads();
      Real* const partial = state_.partial_gradients + block_index() * count;
      Memory::template for_each_run<4>(
          [&](int at, int place) { store_as(partial + at, load_as<Real, 4>(Memory::gradients() + place)); });
    }
    barrier_.sync();
    constexpr int lanes = lanes_per_quad(count, Config::blocks, Config::blocks * Config::copies, Config::threads);
    apply_partial_gradients<Config, Config::blocks, lanes>(state_, optimizer, count, Memory::first_global_bias);
    barrier_.sync();
    Memory::start_loading_weights(state_.operands);
  }

  __device__ void finish() { await_copies<0>(); }

 private:
  const StatePointers<Real>& state_;
  GridBarrier barrier_;
};

}  // namespace kernfit::mlp::gpu
