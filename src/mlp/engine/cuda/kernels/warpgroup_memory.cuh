// The warpgroup plan's view of its memory, and the loader that brings a team its rows.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "mlp/engine/cuda/warpgroup_layout.hpp"
#include "runtime/cuda/device/bulk_copy.cuh"
#include "runtime/cuda/device/warpgroup_product.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
__device__ constexpr WarpgroupLayout warpgroup_layout() {
  return {{Config::sizes, Config::layers}, Config::plan, labels_per_row<Config>, !is_relu<Config>};
}

// One of the layout's numbers, worked out while compiling.
#define KERNFIT_LAYOUT(member) (Constant<warpgroup_layout<Config>().member>::value)

template <class Config, int Level>
__device__ constexpr StripMatrix tile_of() {
  return {Config::plan.tile_rows, KERNFIT_LAYOUT(units(Level))};
}

template <class Config, int Layer>
__device__ constexpr StripMatrix matrix_of() {
  return {KERNFIT_LAYOUT(units(Layer)), KERNFIT_LAYOUT(units(Layer + 1))};
}

struct WarpgroupBarriers {
  PhaseBarrier image;
  PhaseBarrier weights[most_warpgroups][most_weight_slots];
  PhaseBarrier gradient[most_warpgroups][gradient_slots];

  __device__ static WarpgroupBarriers& get() { return *shared_memory<WarpgroupBarriers>(); }
};
static_assert(sizeof(WarpgroupBarriers) <= WarpgroupLayout::ones);

// As the right factor, it gives each row's sum over a square of terms.
__device__ __forceinline__ BlockedFactor<Terms::along_rows> ones_factor() {
  return {shared_memory<char>(WarpgroupLayout::ones), 0, 0};
}

// Starts to sum a strip of deltas over its rows, which gives the biases' gradient.
template <int Rows>
__device__ __forceinline__ void start_bias_product(float* sums, const char* deltas, int offset, int pitch) {
#pragma unroll
  for (int row = 0; row < Rows; row += square)
    start_square<8>(sums, BlockedFactor<Terms::down_columns>(deltas, offset + row / 8 * pitch, pitch), ones_factor(), 0);
}

// The first of this warp's rows among a product's sums.
__device__ __forceinline__ int first_warp_row() { return warp_index() % (warpgroup_size / warp_size) * square; }

// Copies four weights or biases to the image. `at` is their place in `Layout`.
template <class Config>
__device__ __forceinline__ void store_in_image(void* image, int at, const Quad<float>& values) {
  char* const bytes = in_global_memory(static_cast<char*>(image));
  for_each_constant<Config::layers>([&](auto index) {
    constexpr int layer = decltype(index)::value;
    constexpr u32 columns = padded(Config::sizes[layer + 1]);
    if (const u32 offset = at - KERNFIT_LAYOUT(net.weights(layer)); offset < Constant<Config::sizes[layer]>::value * columns) {
      const int place = KERNFIT_LAYOUT(weights(layer)) + matrix_of<Config, layer>().at(offset / columns, offset % columns);
      store_as(reinterpret_cast<Half*>(bytes + place), values);
    }
    if (const u32 offset = at - KERNFIT_LAYOUT(net.biases(layer)); offset < columns)
      store_as(reinterpret_cast<float*>(bytes + KERNFIT_LAYOUT(biases(layer))) + offset, values);
  });
}

// The warpgroups that share a tile, and their part of shared memory.
template <class Config>
class TileTeam {
 public:
  static constexpr int size = Config::plan.team_size;
  static constexpr int threads = size * warpgroup_size;
  static constexpr int rows = Config::plan.tile_rows;

  __device__ TileTeam() : warpgroup_(warpgroup_index()) {}

  __device__ int warpgroup() const { return warpgroup_; }
  __device__ int number() const { return warpgroup_ / size; }
  // This warpgroup's, within the team.
  __device__ int rank() const { return warpgroup_ % size; }
  __device__ static int thread() { return static_cast<int>(threadIdx.x % threads); }

  // Tiles are dealt to the blocks first, so that a small batch still spreads over the chip.
  __device__ int first_tile() const { return number() * KERNFIT_LAYOUT(plan.blocks) + block_index(); }
  static constexpr int tile_stride = Config::plan.teams * Config::plan.blocks;
  static constexpr int tiles = Config::plan.tiles;

  // Afterwards the products and the copy engine may read what the team has written.
  __device__ void publish() const {
    fence_shared_for_async();
    sync_at<threads>(1 + most_warpgroups + number());
  }

  template <int Level>
  __device__ char* values() const {
    return memory() + (Level == 0 ? buffer_ * KERNFIT_LAYOUT(tile(0).bytes()) : KERNFIT_LAYOUT(values(Level)));
  }
  __device__ const float* labels(int row) const {
    return reinterpret_cast<const float*>(memory() + KERNFIT_LAYOUT(labels()) + buffer_ * KERNFIT_LAYOUT(label_bytes())) +
           row * labels_per_row<Config>;
  }

  // Calls `visit(strip)` for those of this warpgroup.
  template <int Level, class Visit>
  __device__ __forceinline__ void for_own_strips(const Visit& visit) const {
    constexpr int strips = tile_of<Config, Level>().strips();
#pragma unroll 1
    for (int round = 0; round < divide_up(strips, size); ++round) {
      if (const int strip = round * size + rank(); strips % size == 0 || strip < strips) visit(strip);
    }
  }

  // Into the buffer that is not in use. Eight lanes fill a block, which keeps them on different banks.
  __device__ __forceinline__ void start_loading(const StepPlan<float>& steps, u32 step, int tile) const {
    constexpr StripMatrix inputs = tile_of<Config, 0>();
    constexpr u32 columns = padded(Config::sizes[0]);
    constexpr u32 across = inputs.columns / 8;
    if (step >= steps.range.batches || tile >= tiles) return;
    const u64 slot = (static_cast<u64>(step) * tiles + tile) * rows;
    const Half* const from = static_cast<const Half*>(steps.slots.inputs) + slot * columns;
#pragma unroll 4
    for (u32 at = thread(); at < rows * across; at += threads) {
      const u32 row = at / (8 * across) * 8 + at % 8;
      const u32 column = at / 8 % across * 8;
      start_copy(memory() + (1 - buffer_) * inputs.bytes() + inputs.at(row, column),
                 from + row * columns + (column < columns ? column : 0), column < columns);
    }
    constexpr int label_bytes = KERNFIT_LAYOUT(label_bytes());
    for (int at = 16 * thread(); at < label_bytes; at += 16 * threads) {
      start_copy(memory() + KERNFIT_LAYOUT(labels()) + (1 - buffer_) * label_bytes + at,
                 steps.slots.labels + slot * labels_per_row<Config> + at / 4);
    }
    end_copy_group();
  }

  // Turns to the tile that was loading.
  __device__ __forceinline__ void await_tile() {
    buffer_ = 1 - buffer_;
    await_own_copies<0>();
    publish();
  }

 private:
  __device__ char* memory() const {
    return shared_memory<char>(KERNFIT_LAYOUT(team(0)) + number() * KERNFIT_LAYOUT(team_bytes()));
  }

  int warpgroup_;
  int buffer_ = 0;
};

}  // namespace kernfit::mlp::gpu
