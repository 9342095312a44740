// The fused plan's work on one chunk of rows. Everything here but `send` uses shared memory alone.
#pragma once

#include "mlp/engine/cuda/kernels/fused_memory.cuh"
#include "mlp/engine/cuda/kernels/warp_tiles.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class ChunkPasses {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  using Memory = FusedMemory<Config>;
  static constexpr int rows = Config::chunk_rows;

 public:
  // `first_row` counts within the batch. The first chunk of a step replaces the gradients, and the others add to them.
  __device__ ChunkPasses(const Dropout<Real>& dropout, int buffer, int first_row, bool is_first,
                         const StatePointers<Real>& state)
      : dropout_(dropout), buffer_(buffer), first_row_(first_row), is_first_(is_first), state_(state) {}

  // Returns this thread's part of the loss. The gradients are complete after the next barrier. `spare_work` runs beside
  // the last layer, which seldom has a tile for every warp.
  template <class SpareWork>
  __device__ __forceinline__ Real run(const SpareWork& spare_work) {
    for_each_constant<Config::layers>([&](auto layer) {
      forward<decltype(layer)::value>();
      if constexpr (decltype(layer)::value + 1 == Config::layers) spare_work();
      end_phase();
    });
    if constexpr (Config::objective == Objective::softmax) {
      score_rows();
      end_phase();
    }
    for_each_constant<Config::layers - 1>([&](auto from_top) {
      backward<Config::layers - 1 - decltype(from_top)::value>();
      end_phase();
    });
    for_each_constant<Config::layers>([&](auto layer) { weight_gradient<decltype(layer)::value>(); });
    for_each_constant<Config::layers>([&](auto layer) { bias_gradient<decltype(layer)::value>(); });
    return loss_;
  }

 private:
  __device__ __forceinline__ void end_phase() {
    __syncthreads();
    next_warp_ = 0;
  }

  template <int Index>
  __device__ __forceinline__ void forward() {
    using Layer = FusedLayer<Config, Index>;
    using Out = typename Layer::Out;
    const typename Layer::In::template View<Terms::along_rows> inputs{Layer::In::values(buffer_)};
    const typename Out::template View<Terms::down_columns> weights{Memory::weights() + Layer::matrix};
    for_each_tile<Config, rows, Out::size>(next_warp_, [&](auto& sums, int top, int left) {
      sums.for_each_pair([&](int, int column, Pair<Real>& pair) {
        pair = load_as<Real, 2>(Memory::weights() + Layer::bias_row + left + column);
      });
      sums.template add_product<Layer::In::size>(inputs.from(top), weights.from(left));
      sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
        if constexpr (Index + 1 < Config::layers) {
          const int at = (top + row) * Out::stride + left + column;
          store_units<Config>(activate_units<Config>(pair, dropout_, Index, first_row_ + top + row, left + column),
                              Out::values(0) + at, Out::deltas() + at);
        } else {
          take_logit(top + row, left + column, pair[0]);
          take_logit(top + row, left + column + 1, pair[1]);
        }
      });
    });
  }

  // Only softmax must wait for the row's other logits.
  __device__ __forceinline__ void take_logit(int row, u32 output, Real logit) {
    if (output >= Config::outputs) return;
    if constexpr (Config::objective == Objective::softmax) {
      Memory::logits()[row * Memory::logit_stride + output] = logit;
    } else {
      const Sloped<Real> part = score_output<Config>(logit, labels(row), output);
      loss_ += part.value;
      store_output_delta(row, output, part.slope);
    }
  }

  __device__ __forceinline__ void score_rows() {
    constexpr int lanes = lanes_per_row<Config>;
#pragma unroll 1
    for (int row = thread_index() / lanes; row < rows; row += Config::threads / lanes) {
      loss_ += score_row<Config, lanes>(Memory::logits() + row * Memory::logit_stride, labels(row),
                                        [&](int output, Real delta) { store_output_delta(row, output, delta); });
    }
  }

  __device__ const Real* labels(int row) const { return Memory::labels(buffer_) + row * labels_per_row<Config>; }

  __device__ static void store_output_delta(int row, int output, Real delta) {
    using Out = Level<Config, Config::layers>;
    Out::deltas()[row * Out::stride + output] = convert<Operand>(delta);
  }

  template <int Index>
  __device__ __forceinline__ void backward() {
    using Layer = FusedLayer<Config, Index>;
    using In = typename Layer::In;
    using View = typename Layer::Out::template View<Terms::along_rows>;
    for_each_tile<Config, rows, In::size>(next_warp_, [&](auto& sums, int top, int left) {
      sums.template add_product<Layer::Out::size>(View{Layer::Out::deltas()}.from(top),
                                                  View{Memory::weights() + Layer::matrix}.from(left));
      sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
        const int at = (top + row) * In::stride + left + column;
        store_deltas<Config>(pair, dropout_, In::values(0) + at, In::deltas() + at);
      });
    });
  }

  template <int Index>
  __device__ __forceinline__ void weight_gradient() {
    using Layer = FusedLayer<Config, Index>;
    using Out = typename Layer::Out;
    const typename Layer::In::template View<Terms::down_columns> inputs{Layer::In::values(buffer_)};
    const typename Out::template View<Terms::down_columns> deltas{Out::deltas()};
    for_each_tile<Config, Layer::In::size, Out::size, Config::copies>(next_warp_, [&](auto& sums, int top, int left) {
      Real* const tile = Memory::gradients() + Layer::matrix + top * Out::stride + left;
      if (!is_first_) {
        sums.for_each_pair(
            [&](int row, int column, Pair<Real>& pair) { pair = load_as<Real, 2>(tile + row * Out::stride + column); });
      }
      sums.template add_product<rows>(inputs.from(top), deltas.from(left));
      sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
        if constexpr (Config::copies == 1) {
          store_as(tile + row * Out::stride + column, pair);
        } else if (top + row < Layer::In::size && left + column < padded(Out::size)) {
          send(Layer::global_weights + (top + row) * padded(Out::size) + left + column, pair);
        }
      });
    });
  }

  template <int Index>
  __device__ __forceinline__ void bias_gradient() {
    using Layer = FusedLayer<Config, Index>;
    const typename Layer::Out::template View<Terms::down_columns> deltas{Layer::Out::deltas()};
    for_each_tile<Config, 1, Layer::Out::size, Config::copies>(next_warp_, [&](auto& sums, int, int left) {
      sums.template add_product<rows>(Ones<Operand>(), deltas.from(left));
      sums.for_each_pair([&](int row, int column, Pair<Real> pair) {
        if (row != 0) return;
        if constexpr (Config::copies == 1) {
          Real* const gradient = Memory::gradients() + Layer::bias_row + left + column;
          if (!is_first_) pair += load_as<Real, 2>(gradient);
          store_as(gradient, pair);
        } else if (left + column < padded(Layer::Out::size)) {
          send(Layer::global_biases + left + column, pair);
        }
      });
    });
  }

  // A block that has only a part of the gradient sends it straight to global memory. `at` is a place in `Layout`.
  __device__ __forceinline__ void send(int at, const Pair<Real>& pair) const {
    store_as(in_global_memory(state_.partial_gradients) + team_rank<Config>() * Memory::global_count + at, pair);
  }

  const Dropout<Real>& dropout_;
  int buffer_;
  int first_row_;
  bool is_first_;
  const StatePointers<Real>& state_;
  u32 next_warp_ = 0;
  Real loss_ = 0;
};

}  // namespace kernfit::mlp::gpu
