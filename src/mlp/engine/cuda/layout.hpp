// Where things lie in the GPU's memories. The planner and the kernels read the same arithmetic.
#pragma once

#include "runtime/cuda/tile_shapes.hpp"

namespace kernfit::mlp::gpu {

// Rows in global memory are padded with zeros to whole 16-byte copies of fp16.
KERNFIT_INLINE constexpr int padded(int columns) { return round_up(columns, 8); }

// The weights in global memory, for every plan: each layer's inputs × padded(outputs), then each layer's biases.
// Moments, gradients and the fp16 copy lie the same way.
struct Layout {
  const int* sizes;
  int layers;

  KERNFIT_INLINE constexpr int weights(int layer) const {
    int start = 0;
    for (int before = 0; before < layer; ++before) start += sizes[before] * padded(sizes[before + 1]);
    return start;
  }
  KERNFIT_INLINE constexpr int biases(int layer) const {
    int start = weights(layers);
    for (int before = 0; before < layer; ++before) start += padded(sizes[before + 1]);
    return start;
  }
  KERNFIT_INLINE constexpr int count() const { return biases(layers); }
};

// The fused plan's shared memory. A "level" is a set of units: 0 the inputs, `layers` the outputs.
struct FusedLayout {
  Layout net;
  int chunk_rows;
  int label_count;
  int operand_bytes;
  int real_bytes;

  KERNFIT_INLINE constexpr int stride(int level) const { return cuda::shared_stride(net.sizes[level], operand_bytes); }
  // A layer's matrix has whole squares of weights, then a row of biases.
  KERNFIT_INLINE constexpr int bias_row(int layer) const { return round_up(net.sizes[layer], 16); }
  // In numbers from the first layer's, among the weights and among the gradients.
  KERNFIT_INLINE constexpr int matrix(int layer) const {
    int start = 0;
    for (int before = 0; before < layer; ++before) start += (bias_row(before) + 1) * stride(before + 1);
    return start;
  }
  KERNFIT_INLINE constexpr int chunk_bytes(int level) const { return chunk_rows * stride(level) * operand_bytes; }
  // Odd, so that threads on different rows use different banks.
  KERNFIT_INLINE constexpr int logit_stride() const { return net.sizes[net.layers] | 1; }

  // The rest are in bytes; the weights start at 0. Inputs and labels have two buffers each.
  KERNFIT_INLINE constexpr int gradients() const { return matrix(net.layers) * operand_bytes; }
  KERNFIT_INLINE constexpr int values(int level) const {
    int start = gradients() + matrix(net.layers) * real_bytes;
    for (int below = 0; below < level; ++below) start += chunk_bytes(below) * (below == 0 ? 2 : 1);
    return start;
  }
  KERNFIT_INLINE constexpr int deltas(int level) const {
    int start = values(net.layers);
    for (int below = 1; below < level; ++below) start += chunk_bytes(below);
    return start;
  }
  KERNFIT_INLINE constexpr int logits() const { return deltas(net.layers + 1); }
  KERNFIT_INLINE constexpr int labels() const { return logits() + chunk_rows * logit_stride() * real_bytes; }
  KERNFIT_INLINE constexpr int mailbox() const { return labels() + 2 * chunk_rows * label_count * real_bytes; }
  KERNFIT_INLINE constexpr int bytes() const { return mailbox() + 16; }
};

// The chained plan's shared memory, in bytes, and the order in which it keeps the optimiser's state.
struct ChainedLayout {
  Layout net;
  int chunk_rows;
  int label_count;
  bool keeps_slopes;
  // How many arrays of the state are here, and not in global memory.
  int state_arrays;

  // In fp16 numbers.
  KERNFIT_INLINE constexpr int stride(int level) const { return cuda::shared_stride(net.sizes[level], 2); }

  // A lane has four of the numbers in each row of a square. With few outputs, only the first lanes have any.
  KERNFIT_INLINE constexpr int quads_per_row(int layer) const { return lesser(divide_up(net.sizes[layer + 1], 2), 4); }
  // A layer's state runs down each column of squares in turn, with the biases as the last row.
  KERNFIT_INLINE constexpr int first_quad(int layer) const {
    int start = 0;
    for (int before = 0; before < layer; ++before) {
      start += round_up(divide_up(net.sizes[before + 1], 16) * (net.sizes[before] + 1) * quads_per_row(before), 8);
    }
    return start;
  }
  KERNFIT_INLINE constexpr int quads() const { return first_quad(net.layers); }

  // A layer has whole squares of fp16 weights, then f32 biases if the squares have no row to spare for those.
  KERNFIT_INLINE constexpr int matrix_bytes(int layer) const {
    return round_up(net.sizes[layer], 16) * stride(layer + 1) * 2;
  }
  KERNFIT_INLINE constexpr int matrix(int layer) const {
    int start = 0;
    for (int before = 0; before < layer; ++before)
      start += matrix_bytes(before) + round_up(net.sizes[before + 1], 16) * 4;
    return start;
  }
  KERNFIT_INLINE constexpr int chunk_bytes(int level) const { return chunk_rows * stride(level) * 2; }
  // Each level has a buffer for its values and, later, its deltas. A hidden level may have a second, for its slopes.
  KERNFIT_INLINE constexpr int values(int level) const {
    int start = matrix(net.layers);
    for (int below = 0; below < level; ++below) {
      start += chunk_bytes(below) * (keeps_slopes && below > 0 && below < net.layers ? 2 : 1);
    }
    return start;
  }
  KERNFIT_INLINE constexpr int labels() const { return values(net.layers + 1); }
  KERNFIT_INLINE constexpr int state() const { return labels() + chunk_rows * label_count * 4; }
  KERNFIT_INLINE constexpr int bytes() const { return state() + state_arrays * quads() * 16; }
};

// How the blocks that share a batch in the fused plan merge their gradients.
enum class Team { block, cluster, grid };

}  // namespace kernfit::mlp::gpu
