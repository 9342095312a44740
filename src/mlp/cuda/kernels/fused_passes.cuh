// The fused plan's work on one chunk of rows. Everything here reads and writes shared memory alone.
#pragma once

#include "mlp/cuda/kernels/fused_memory.cuh"

namespace kernfit::mlp::gpu {

struct WarpTile {
  int down;
  int across;
};

// The tile, in squares, that finishes a product soonest: larger ones load less, smaller ones keep more warps busy.
__device__ constexpr WarpTile best_warp_tile(int squares_down, int squares_across, int warps, int max_squares) {
  WarpTile best{1, 1};
  int least_cost = 1 << 30;
  for (int down = 1; down <= max_squares; ++down) {
    for (int across = 1; down * across <= max_squares; ++across) {
      if (squares_down % down != 0 || squares_across % across != 0) continue;
      const int rounds = divide_up(squares_down / down * (squares_across / across), warps);
      const int cost = rounds * (1 + down + across + 2 * down * across);
      if (cost >= least_cost) continue;
      best = {down, across};
      least_cost = cost;
    }
  }
  return best;
}

// Shares a Rows × Columns product among the warps, calling `work(sums, row, column)` with zeroed sums for each tile.
// Products that run side by side start `FromLastWarp` or not, so that they fall on different warps where they can.
template <class Config, int Rows, int Columns, bool FromLastWarp = false, class Work>
__device__ __forceinline__ void for_each_tile(const Work& work) {
  using Real = typename Config::Real;
  constexpr int warps = Config::threads / warp_size;
  constexpr int down = divide_up(Rows, square);
  constexpr int across = divide_up(Columns, square);
  constexpr WarpTile tile = best_warp_tile(down, across, warps, 16 / sizeof(Real));
  constexpr int tile_rows = tile.down * square;
  constexpr int tile_columns = tile.across * square;
  constexpr u32 tiles_across = across / tile.across;
  constexpr u32 tiles = down / tile.down * tiles_across;
#pragma unroll 1
  for (u32 index = FromLastWarp ? warps - 1 - warp_index() : warp_index(); index < tiles; index += warps) {
    WarpSums<Real, tile.down, tile.across> sums;
    work(sums, index / tiles_across * tile_rows, index % tiles_across * tile_columns);
  }
}

template <class Config>
class ChunkPasses {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  using Memory = FusedMemory<Config>;
  static constexpr int rows = Config::chunk_rows;

 public:
  // `first_row` counts within the batch. The first chunk of a step replaces the gradients, and the others add to them.
  __device__ ChunkPasses(const Dropout<Real>& dropout, int buffer, int first_row, bool is_first)
      : dropout_(dropout), buffer_(buffer), first_row_(first_row), is_first_(is_first) {}

  // Returns this thread's part of the loss. The gradients are complete after the next barrier.
  __device__ __forceinline__ Real run() const {
    for_each_constant<Config::layers>([&](auto layer) {
      forward<decltype(layer)::value>();
      __syncthreads();
    });
    const Real loss = score();
    for_each_constant<Config::layers>([&](auto from_top) {
      constexpr int layer = Config::layers - 1 - decltype(from_top)::value;
      __syncthreads();
      if constexpr (layer > 0) backward<layer>();
      weight_gradient<layer>();
      bias_gradient<layer>();
    });
    return loss;
  }

 private:
  template <int Index>
  __device__ __forceinline__ void forward() const {
    using Layer = FusedLayer<Config, Index>;
    using Out = typename Layer::Out;
    const typename Layer::In::template View<Terms::along_rows> inputs{Layer::In::values(buffer_)};
    const typename Out::template View<Terms::down_columns> weights{Memory::weights() + Layer::matrix};
    for_each_tile<Config, rows, Out::size>([&](auto& sums, int top, int left) {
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
          Real* const logits = Memory::logits() + (top + row) * Memory::logit_stride;
          if (left + column < Out::size) logits[left + column] = pair[0];
          if (left + column + 1 < Out::size) logits[left + column + 1] = pair[1];
        }
      });
    });
  }

  __device__ __forceinline__ Real score() const {
    using Out = Level<Config, Config::layers>;
    constexpr int lanes = lanes_per_row<Config>;
    Real loss = 0;
    for (int row = thread_index() / lanes; row < rows; row += Config::threads / lanes) {
      loss += score_row<Config, lanes>(
          Memory::logits() + row * Memory::logit_stride, Memory::answers(buffer_) + row * answers_per_row<Config>,
          [&](int output, Real delta) { Out::deltas()[row * Out::stride + output] = convert<Operand>(delta); });
    }
    return loss;
  }

  template <int Index>
  __device__ __forceinline__ void backward() const {
    using Layer = FusedLayer<Config, Index>;
    using In = typename Layer::In;
    using View = typename Layer::Out::template View<Terms::along_rows>;
    for_each_tile<Config, rows, In::size>([&](auto& sums, int top, int left) {
      sums.template add_product<Layer::Out::size>(View{Layer::Out::deltas()}.from(top),
                                                  View{Memory::weights() + Layer::matrix}.from(left));
      sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
        const int at = (top + row) * In::stride + left + column;
        store_deltas<Config>(pair, In::values(0) + at, In::deltas() + at);
      });
    });
  }

  template <int Index>
  __device__ __forceinline__ void weight_gradient() const {
    using Layer = FusedLayer<Config, Index>;
    using Out = typename Layer::Out;
    const typename Layer::In::template View<Terms::down_columns> inputs{Layer::In::values(buffer_)};
    const typename Out::template View<Terms::down_columns> deltas{Out::deltas()};
    for_each_tile<Config, Layer::In::size, Out::size, true>([&](auto& sums, int top, int left) {
      Real* const tile = Memory::gradients() + Layer::matrix + top * Out::stride + left;
      if (!is_first_) {
        sums.for_each_pair(
            [&](int row, int column, Pair<Real>& pair) { pair = load_as<Real, 2>(tile + row * Out::stride + column); });
      }
      sums.template add_product<rows>(inputs.from(top), deltas.from(left));
      sums.for_each_pair(
          [&](int row, int column, const Pair<Real>& pair) { store_as(tile + row * Out::stride + column, pair); });
    });
  }

  template <int Index>
  __device__ __forceinline__ void bias_gradient() const {
    using Layer = FusedLayer<Config, Index>;
    const typename Layer::Out::template View<Terms::down_columns> deltas{Layer::Out::deltas()};
    for_each_tile<Config, 1, Layer::Out::size>([&](auto& sums, int, int left) {
      sums.template add_product<rows>(Ones<Operand>(), deltas.from(left));
      sums.for_each_pair([&](int row, int column, Pair<Real> pair) {
        if (row != 0) return;
        Real* const gradient = Memory::gradients() + Layer::bias_row + left + column;
        if (!is_first_) pair += load_as<Real, 2>(gradient);
        store_as(gradient, pair);
      });
    });
  }

  const Dropout<Real>& dropout_;
  int buffer_;
  int first_row_;
  bool is_first_;
};

}  // namespace kernfit::mlp::gpu
