// What the host passes to the prediction kernel, and where that keeps things.
#pragma once

#include "mlp/engine/cuda/arguments.hpp"

namespace kernfit::mlp::gpu {

// In the host's memory, which spares a copy.
struct Faults {
  bool is_refused;
  bool overflows_half;
};

// It names no type, so that the host need not.
struct PredictArguments {
  const void* samples;
  // In elements.
  long long row_stride;
  long long column_stride;
  u32 rows;
  int nets;
  // For each net: its weights as `Layout` has them, a ColumnRule for each input, and each output's spread and offset.
  const void* weights;
  const void* rules;
  const double* scales;
  const RawColumn* raw_columns;
  void* means;
  // May be null.
  void* spreads;
  Faults* faults;
  // For nets that do not fit on the chip: `tiled_scratch_bytes` for each block, and the weights as operands.
  char* scratch;
  void* operands;
  LayerTable layers;
};
static_assert(sizeof(PredictArguments) <= 4096);

constexpr int rows_per_evaluator = cuda::tile_shape(cuda::TileSize::medium, 4).rows;

// A block's inputs, the values of all its layers, and its logits.
KERNFIT_INLINE constexpr u64 tiled_scratch_bytes(int inputs, int padded_units, int outputs, int operand_bytes,
                                                 int real_bytes) {
  return rows_per_evaluator * (static_cast<u64>(padded(inputs) + padded_units) * operand_bytes +
                               static_cast<u64>(padded(outputs)) * real_bytes);
}

// Shared memory, in bytes, where it holds a whole net and each warp takes its own rows through that.
struct OnChipLayout {
  Layout net;
  int operand_bytes;
  int real_bytes;
  int warp_rows;

  // Of the sums that a warp holds at once.
  KERNFIT_INLINE constexpr int most_columns() const { return 256 / real_bytes; }
  KERNFIT_INLINE constexpr int units(int level) const { return round_up(net.sizes[level], 16); }
  KERNFIT_INLINE constexpr int stride(int level) const { return cuda::shared_stride(net.sizes[level], operand_bytes); }
  // Odd, so that threads on different rows use different banks.
  KERNFIT_INLINE constexpr int logit_stride() const { return net.sizes[net.layers] | 1; }

  // A layer has a row of weights for each output, and then its biases.
  KERNFIT_INLINE constexpr int matrix_bytes(int layer) const {
    return units(layer + 1) * stride(layer) * operand_bytes;
  }
  KERNFIT_INLINE constexpr int matrix(int layer) const {
    int start = 0;
    for (int before = 0; before < layer; ++before) start += matrix_bytes(before) + units(before + 1) * real_bytes;
    return start;
  }

  // A layer whose sums a warp holds all at once writes over its inputs. Any other writes to the warp's other buffer.
  KERNFIT_INLINE constexpr int buffer_of(int level) const {
    int buffer = 0;
    for (int above = 1; above <= level; ++above) buffer ^= units(above) > most_columns() ? 1 : 0;
    return buffer;
  }
  KERNFIT_INLINE constexpr int buffer_bytes(int buffer) const {
    int row_bytes = 0;
    for (int level = 0; level <= net.layers; ++level) {
      const int own = level < net.layers ? stride(level) * operand_bytes : logit_stride() * real_bytes;
      if (buffer_of(level) == buffer) row_bytes = greater(row_bytes, own);
    }
    return warp_rows * row_bytes;
  }
  KERNFIT_INLINE constexpr int warp_bytes() const { return buffer_bytes(0) + buffer_bytes(1); }
  // Of the first warp.
  KERNFIT_INLINE constexpr int values(int level) const {
    return matrix(net.layers) + buffer_of(level) * buffer_bytes(0);
  }
  KERNFIT_INLINE constexpr int bytes(int warps) const { return matrix(net.layers) + warps * warp_bytes(); }
};

}  // namespace kernfit::mlp::gpu
