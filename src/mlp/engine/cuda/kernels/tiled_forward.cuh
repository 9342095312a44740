// The forward pass in tiles, through global memory, for a net of any shape. The streamed plan and evaluation share it.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "runtime/cuda/device/block_product.cuh"

namespace kernfit::mlp::gpu {

// Some rows on their way through the net.
template <class Config>
struct TiledRows {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  static constexpr int logit_stride = padded(Config::outputs);

  const LayerTable& layers;
  const Operand* weights;
  Matrix<Operand> inputs;
  // Indexed like `inputs`.
  const Real* labels;
  ScratchPointers<Real> scratch;
  // The rows that the scratch has room for.
  int capacity;

  __device__ Operand* values(int layer) const { return static_cast<Operand*>(scratch.values) + start(layer); }
  __device__ Operand* deltas(int layer) const { return static_cast<Operand*>(scratch.deltas) + start(layer); }
  __device__ int stride(int layer) const { return padded(layers.entries[layer].outputs); }

  __device__ Matrix<Operand> as_matrix(const Operand* outputs, int layer) const {
    return {outputs, inputs.rows, stride(layer), stride(layer)};
  }
  __device__ Matrix<Operand> layer_inputs(int layer) const {
    return layer == 0 ? inputs : as_matrix(values(layer - 1), layer - 1);
  }
  __device__ Matrix<Operand> layer_weights(int layer) const {
    return {weights + layers.entries[layer].weights, layers.entries[layer].inputs, stride(layer), stride(layer)};
  }

  // One tile of a layer's outputs. Slopes are kept only if the scratch has deltas.
  template <TileSize Size>
  __device__ void forward_tile(int layer, int top, int left, const Dropout<Real>& dropout) const {
    const LayerEntry& entry = layers.entries[layer];
    const int columns = stride(layer);
    BlockProduct<Real, Operand, Size, Terms::along_rows, Terms::down_columns>::run(
        layer_inputs(layer), layer_weights(layer), {top, left, 0, entry.inputs},
        [&](int row, int column, Quad<Real> sums) {
          if (row >= inputs.rows || column >= columns) return;
          const u64 at = static_cast<u64>(row) * columns + column;
          sums += load_as<Real, 4>(weights + entry.biases + column);
          if (layer + 1 == layers.count) return store_as(scratch.logits + at, sums);
          const Sloped<Quad<Real>> units = activate_units<Config>(sums, dropout, layer, row, column);
          if (scratch.deltas == nullptr) return store_as(values(layer) + at, units.value);
          store_units<Config>(units, values(layer) + at, deltas(layer) + at);
        });
  }

  // One block takes a medium tile's height of rows through all the layers.
  __device__ __forceinline__ void forward_in_block() const {
    const Dropout<Real> no_dropout({}, 0);
    for (int layer = 0; layer < layers.count; ++layer) {
      for (int left = 0; left < layers.entries[layer].outputs;
           left += tile_shape(TileSize::medium, sizeof(Real)).columns)
        forward_tile<TileSize::medium>(layer, 0, left, no_dropout);
    }
  }

  // The block scores `count` rows from `top`. Returns this thread's part of their loss.
  __device__ Real score(int top, int count) const {
    constexpr int lanes = lanes_per_row<Config>;
    const int end = lesser(top + count, inputs.rows);
    Real loss = 0;
    for (int row = top + thread_index() / lanes; row < end; row += product_threads / lanes) {
      const u64 at = static_cast<u64>(row) * logit_stride;
      const Real* const row_labels = labels + static_cast<u64>(row) * labels_per_row<Config>;
      loss += score_row<Config, lanes>(scratch.logits + at, row_labels, [&](int output, Real delta) {
        if (scratch.deltas != nullptr) deltas(layers.count - 1)[at + output] = convert<Operand>(delta);
      });
    }
    return loss;
  }

 private:
  __device__ u64 start(int layer) const { return static_cast<u64>(layers.entries[layer].units_before) * capacity; }
};

}  // namespace kernfit::mlp::gpu
