// Plan 3: for nets too large for shared memory. The whole grid shares each layer's product in tiles, and meets at a
// barrier between layers. Activations, the loss and the optimiser all run as the tiles' sums leave the block.
//
// The net's shape arrives at run time. Config adds `has_large_tiles`, `has_tiny_tiles`, and `parts`: how many pieces a
// batch is cut into when the gradient has too few tiles to fill the chip.
#pragma once

#include "mlp/engine/cuda/kernels/state.cuh"
#include "mlp/engine/cuda/kernels/tiled_forward.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class StreamedTrainer {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  static constexpr TileShape small_tile = tile_shape(TileSize::small, sizeof(Real));
  // A block whose tile holds all of some rows' logits can score them at once.
  static constexpr bool one_tile_across = Config::outputs <= small_tile.columns;

 public:
  __device__ StreamedTrainer(const TrainArguments<Real>& arguments, const LayerTable& layers)
      : arguments_(arguments),
        layers_(layers),
        batch_(static_cast<int>(arguments.steps.slots_per_step)),
        barrier_(arguments.steps.arrivals),
        optimizer_(arguments.constants) {}

  __device__ void run() {
    const StepPlan<Real>& steps = arguments_.steps;
    for (u32 step = 0; step < steps.range.batches; ++step) {
      const TiledRows<Config> rows = batch_rows(step);
      optimizer_.begin_step(steps.scales[step]);
      const Dropout<Real> dropout(steps.run, steps.range.first_step(steps.run) + step);
      const bool turns_at_once = can_turn_at_once();
      optimizer_.add_loss(forward(rows, dropout, turns_at_once));
      for (int layer = layers_.count - (turns_at_once ? 2 : 1); layer > 0; --layer) backward(rows, layer, dropout);
      update(rows);
      optimizer_.end_step(steps, step);
    }
    store_block_sum(optimizer_.loss(), arguments_.losses);
  }

 private:
  __device__ TiledRows<Config> batch_rows(u32 step) const {
    const int columns = padded(layers_.entries[0].inputs);
    const LoadedRows<Real>& slots = arguments_.steps.slots;
    const u64 first = static_cast<u64>(step) * batch_;
    return {layers_,
            static_cast<const Operand*>(arguments_.state.operands),
            {static_cast<const Operand*>(slots.inputs) + first * columns, batch_, columns, columns},
            slots.labels + first * labels_per_row<Config>,
            arguments_.scratch,
            batch_};
  }

  // Deals out `parts` copies of a product's tiles, going on from the block after the one that took the last.
  // Calls `work(Constant<size>, top, left, part)` for this block's.
  template <bool MayBeTiny = false, class Work>
  __device__ __forceinline__ void for_my_tiles(TileSize size, int rows, int columns, int parts, const Work& work) {
    const bool is_large = Config::has_large_tiles && size == TileSize::large;
    const bool is_tiny = Config::has_tiny_tiles && MayBeTiny && size == TileSize::tiny;
    const TileShape shape = tile_shape(is_large  ? TileSize::large
                                       : is_tiny ? TileSize::tiny
                                                 : TileSize::small,
                                       sizeof(Real));
    const int across = divide_up(columns, shape.columns);
    const int tiles = divide_up(rows, shape.rows) * across;
    for (; next_tile_ < tiles * parts; next_tile_ += block_count()) {
      const int part = parts == 1 ? 0 : next_tile_ / tiles;
      const int tile = next_tile_ - part * tiles;
      const int top = tile / across * shape.rows;
      const int left = tile % across * shape.columns;
      if constexpr (Config::has_large_tiles) {
        if (is_large) work(Constant<static_cast<int>(TileSize::large)>(), top, left, part);
      }
      if constexpr (Config::has_tiny_tiles && MayBeTiny) {
        if (is_tiny) work(Constant<static_cast<int>(TileSize::tiny)>(), top, left, part);
      }
      if (!is_large && !is_tiny) work(Constant<static_cast<int>(TileSize::small)>(), top, left, part);
    }
    next_tile_ -= tiles * parts;
  }

  __device__ void end_phase() {
    barrier_.sync();
    next_tile_ = block_index();
  }

  // Whether there is a block for each of the last layer's backward tiles. Each can then work out its rows' logits for
  // itself, which is quicker than a phase for that.
  __device__ bool can_turn_at_once() const {
    constexpr int most_inputs = 1024;
    const LayerEntry& last = layers_.entries[layers_.count - 1];
    return one_tile_across && layers_.count > 1 && last.inputs <= most_inputs &&
           divide_up(batch_, small_tile.rows) * divide_up(last.inputs, small_tile.columns) <= block_count();
  }

  __device__ __forceinline__ Real forward(const TiledRows<Config>& rows, const Dropout<Real>& dropout, bool turns) {
    Real loss = 0;
    for (int layer = 0; layer < layers_.count; ++layer) {
      const LayerEntry& entry = layers_.entries[layer];
      const bool is_last = layer + 1 == layers_.count;
      if (is_last && turns) return turn(rows, dropout);
      for_my_tiles<true>(entry.forward_tile, batch_, entry.outputs, 1, [&](auto constant, int top, int left, int) {
        constexpr auto size = static_cast<TileSize>(decltype(constant)::value);
        rows.template forward_tile<size>(layer, top, left, dropout);
        if (one_tile_across && size != TileSize::tiny && is_last)
          loss += rows.score(top, tile_shape(size, sizeof(Real)).rows);
      });
      end_phase();
    }
    if constexpr (!one_tile_across) {
      const int share = divide_up(batch_, block_count());
      loss = rows.score(block_index() * share, share);
      end_phase();
    }
    return loss;
  }

  // The last layer, forward and back. The blocks that share some rows all write the same logits and deltas for them.
  __device__ __forceinline__ Real turn(const TiledRows<Config>& rows, const Dropout<Real>& dropout) {
    const int layer = layers_.count - 1;
    Real loss = 0;
    for_my_tiles(TileSize::small, batch_, layers_.entries[layer].inputs, 1, [&](auto, int top, int left, int) {
      rows.template forward_tile<TileSize::small>(layer, top, 0, dropout);
      const Real own = rows.score(top, small_tile.rows);
      if (left == 0) loss += own;
      __syncthreads();
      backward_tile<TileSize::small>(rows, layer, top, left, dropout);
    });
    end_phase();
    return loss;
  }

  // From the deltas of `layer` to those of the layer below.
  __device__ __forceinline__ void backward(const TiledRows<Config>& rows, int layer, const Dropout<Real>& dropout) {
    const LayerEntry& entry = layers_.entries[layer];
    for_my_tiles(entry.backward_tile, batch_, entry.inputs, 1, [&](auto constant, int top, int left, int) {
      backward_tile<static_cast<TileSize>(decltype(constant)::value)>(rows, layer, top, left, dropout);
    });
    end_phase();
  }

  template <TileSize Size>
  __device__ __forceinline__ void backward_tile(const TiledRows<Config>& rows, int layer, int top, int left,
                                                const Dropout<Real>& dropout) const {
    const int columns = rows.stride(layer - 1);
    BlockProduct<Real, Operand, Size, Terms::along_rows, Terms::along_rows>::run(
        rows.as_matrix(rows.deltas(layer), layer), rows.layer_weights(layer),
        {top, left, 0, layers_.entries[layer].outputs}, [&](int row, int column, const Quad<Real>& sums) {
          if (row >= batch_ || column >= columns) return;
          const u64 at = static_cast<u64>(row) * columns + column;
          store_deltas<Config>(sums, dropout, rows.values(layer - 1) + at, rows.deltas(layer - 1) + at);
        });
  }

  __device__ __forceinline__ void update(const TiledRows<Config>& rows) {
    // The biases are the weights of an input that is always 1.
    const Matrix<Operand> ones{static_cast<const Operand*>(arguments_.ones), batch_, padded(1), 0};
#pragma unroll 1
    for (int job = 0; job < 2 * layers_.count; ++job) {
      const int layer = job / 2;
      const bool is_bias = job % 2 == 1;
      gradient(is_bias ? ones : rows.layer_inputs(layer), rows.as_matrix(rows.deltas(layer), layer),
               layers_.entries[layer], is_bias);
    }
    end_phase();
    if constexpr (Config::parts > 1) {
      constexpr int lanes = Config::parts >= 16 ? 4 : 1;
      apply_partial_gradients<Config, Config::parts, lanes>(arguments_.state, optimizer_, parameter_count(),
                                                            first_bias());
      end_phase();
    }
  }

  __device__ __forceinline__ void gradient(const Matrix<Operand>& inputs, const Matrix<Operand>& deltas,
                                           const LayerEntry& entry, bool is_bias) {
    const int height = is_bias ? 1 : entry.inputs;
    const int start = is_bias ? entry.biases : entry.weights;
    const int part_rows = round_up(divide_up(batch_, Config::parts), 128);
    const auto work = [&](auto constant, int top, int left, int part) {
      constexpr auto size = static_cast<TileSize>(decltype(constant)::value);
      BlockProduct<Real, Operand, size, Terms::down_columns, Terms::down_columns>::run(
          inputs, deltas, {top, left, lesser(batch_, part * part_rows), lesser(batch_, (part + 1) * part_rows)},
          [&](int row, int column, const Quad<Real>& sums) {
            if (row < height && column < deltas.columns) take(sums, start + row * deltas.columns + column, part);
          });
    };
    for_my_tiles(is_bias ? TileSize::small : entry.gradient_tile, height, entry.outputs, Config::parts, work);
  }

  __device__ __forceinline__ void take(const Quad<Real>& sums, int at, int part) {
    if constexpr (Config::parts > 1) {
      store_as(arguments_.state.partial_gradients + static_cast<u64>(part) * parameter_count() + at, sums);
    } else {
      QuadState<Config> quad;
      quad.load(arguments_.state, at);
      quad.update(optimizer_, at < first_bias(), sums);
      quad.store(arguments_.state, at);
    }
  }

  __device__ int first_bias() const { return layers_.entries[0].biases; }
  __device__ int parameter_count() const { return first_bias() + layers_.padded_units; }

  const TrainArguments<Real>& arguments_;
  const LayerTable& layers_;
  int batch_;
  int next_tile_ = block_index();
  GridBarrier barrier_;
  StepUpdater<Config> optimizer_;
};

}  // namespace kernfit::mlp::gpu
