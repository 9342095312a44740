// The fused plan's view of shared memory, and the loader that fills it with rows.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "runtime/cuda/device/warp_product.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
__device__ constexpr FusedLayout fused_layout() {
  return {{Config::sizes, Config::layers},
          Config::chunk_rows,
          labels_per_row<Config>,
          sizeof(typename Config::Operand),
          sizeof(typename Config::Real)};
}

// This block's place in its team, which its copies share.
template <class Config>
__device__ int team_rank() {
  return static_cast<int>(blockIdx.x / Config::copies);
}

// A chunk's rows at one level of the net.
template <class Config, int Index>
struct Level {
  using Operand = typename Config::Operand;
  static constexpr int size = Config::sizes[Index];
  static constexpr int stride = fused_layout<Config>().stride(Index);
  template <Terms Order>
  using View = Factor<Operand, stride, Order>;

  // Only the inputs have two buffers.
  __device__ static Operand* values(int buffer) {
    constexpr int start = fused_layout<Config>().values(Index);
    return shared_memory<Operand>(start) + (Index == 0 ? buffer * Config::chunk_rows * stride : 0);
  }
  __device__ static Operand* deltas() {
    constexpr int start = fused_layout<Config>().deltas(Index);
    return shared_memory<Operand>(start);
  }
};

template <class Config, int Index>
struct FusedLayer {
  using In = Level<Config, Index>;
  using Out = Level<Config, Index + 1>;
  // Places among the shared weights and gradients, whose rows have the stride of `Out`.
  static constexpr int matrix = fused_layout<Config>().matrix(Index);
  static constexpr int bias_row = matrix + fused_layout<Config>().bias_row(Index) * Out::stride;
  // Places in `Layout`.
  static constexpr int global_weights = fused_layout<Config>().net.weights(Index);
  static constexpr int global_biases = fused_layout<Config>().net.biases(Index);
};

template <class Config>
struct FusedMemory {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  static constexpr int bytes = fused_layout<Config>().bytes();
  static constexpr int logit_stride = fused_layout<Config>().logit_stride();
  static constexpr int global_count = fused_layout<Config>().net.count();
  static constexpr int first_global_bias = FusedLayer<Config, 0>::global_biases;

  __device__ static Operand* weights() { return shared_memory<Operand>(); }
  __device__ static Real* gradients() {
    return shared_memory<Real>(Constant<fused_layout<Config>().gradients()>::value);
  }
  __device__ static Real* logits() { return shared_memory<Real>(Constant<fused_layout<Config>().logits()>::value); }
  __device__ static Real* labels(int buffer) {
    constexpr int start = fused_layout<Config>().labels();
    return shared_memory<Real>(start) + buffer * Config::chunk_rows * labels_per_row<Config>;
  }

  __device__ static u64* mailbox() { return shared_memory<u64>(Constant<fused_layout<Config>().mailbox()>::value); }

  // The place among the shared weights of place `at` in `Layout`.
  __device__ static int shared_place(int at) {
    int place = 0;
    for_each_constant<Config::layers>([&](auto index) {
      using Layer = FusedLayer<Config, decltype(index)::value>;
      constexpr u32 columns = padded(Layer::Out::size);
      if (const u32 offset = at - Layer::global_weights; offset < Layer::In::size * columns) {
        place = Layer::matrix + offset / columns * Layer::Out::stride + offset % columns;
      }
      if (const u32 offset = at - Layer::global_biases; offset < columns) place = Layer::bias_row + offset;
    });
    return place;
  }

  // The block shares out all the weights in runs of `Length`, calling `visit(place in Layout, shared place)`.
  template <int Length, class Visit>
  __device__ __forceinline__ static void for_each_run(const Visit& visit) {
    for_each_constant<Config::layers>([&](auto index) {
      using Layer = FusedLayer<Config, decltype(index)::value>;
      constexpr u32 columns = padded(Layer::Out::size);
      constexpr u32 weight_count = Layer::In::size * columns;
#pragma unroll 8
      for (u32 first = 0; first < weight_count + columns; first += Length * Config::threads) {
        const u32 offset = first + Length * threadIdx.x;
        if (offset < weight_count) {
          visit(Layer::global_weights + offset,
                Layer::matrix + offset / columns * Layer::Out::stride + offset % columns);
        } else if (offset < weight_count + columns) {
          visit(Layer::global_biases + offset - weight_count, Layer::bias_row + offset - weight_count);
        }
      }
    });
  }

  // They have arrived after the next `await_copies`.
  __device__ static void start_loading_weights(const void* operands) {
    constexpr int per_copy = sizeof(Bytes16) / sizeof(Operand);
    for_each_run<per_copy>(
        [&](int at, int place) { start_copy(weights() + place, static_cast<const Operand*>(operands) + at); });
    end_copy_group();
  }
};

// Keeps this block's next chunk of rows on its way into shared memory. Chunks are numbered through the whole step
// range.
template <class Config>
class ChunkLoader {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  using Inputs = Level<Config, 0>;
  static constexpr int chunks_per_step = Config::chunks_per_step;

 public:
  __device__ explicit ChunkLoader(const StepPlan<Real>& steps) : steps_(steps) { start(0); }

  __device__ __forceinline__ void start(u32 chunk) const {
    constexpr int labels = labels_per_row<Config>;
    constexpr int columns = padded(Inputs::size);
    const u32 step = chunk / chunks_per_step;
    if (step < steps_.range.batches) {
      const u64 slot =
          static_cast<u64>((step * Config::blocks + team_rank<Config>()) * chunks_per_step + chunk % chunks_per_step) *
          Config::chunk_rows;
      copy_rows<Config::chunk_rows, columns, Inputs::stride>(
          Inputs::values(chunk % 2), static_cast<const Operand*>(steps_.slots.inputs) + slot * columns);
      copy_rows<1, Config::chunk_rows * labels, 0>(FusedMemory<Config>::labels(chunk % 2),
                                                   steps_.slots.labels + slot * labels);
    }
    end_copy_group();
  }

 private:
  // The last threads do the work, as the first are busiest.
  template <int Rows, int Columns, int Stride, class T>
  __device__ static void copy_rows(T* to, const T* from) {
    constexpr int per_copy = sizeof(Bytes16) / sizeof(T);
#pragma unroll 4
    for (int round = 0; round < divide_up(Rows * Columns / per_copy, Config::threads); ++round) {
      const u32 at = ((round + 1) * Config::threads - 1 - threadIdx.x) * per_copy;
      if (at < Rows * Columns) start_copy(to + at / Columns * Stride + at % Columns, from + at);
    }
  }

  const StepPlan<Real>& steps_;
};

}  // namespace kernfit::mlp::gpu
