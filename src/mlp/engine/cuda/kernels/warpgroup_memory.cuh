// The warpgroup plan's view of its memory.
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
  return {Config::plan.tile_rows, KERNFIT_LAYOUT(units(Level)), Config::plan.planes};
}

template <class Config, int Layer>
__device__ constexpr StripMatrix matrix_of() {
  return {KERNFIT_LAYOUT(units(Layer)), KERNFIT_LAYOUT(units(Layer + 1)), Config::plan.planes};
}

struct WarpgroupBarriers {
  PhaseBarrier image;
  PhaseBarrier weights[most_warpgroups][most_weight_slots];
  PhaseBarrier gradient[most_warpgroups][gradient_slots];

  __device__ static WarpgroupBarriers& get() { return *shared_memory<WarpgroupBarriers>(); }
};
static_assert(sizeof(WarpgroupBarriers) <= WarpgroupLayout::ones);

// A strip of a matrix in shared memory, from a row on.
template <class Config, Terms Order>
__device__ __forceinline__ BlockedFactor<Order, Config::plan.planes> factor_of(const char* start, StripMatrix matrix,
                                                                               int strip, int row = 0) {
  return BlockedFactor<Order, Config::plan.planes>(start, matrix.at(row, strip * strip_width), matrix.pitch(strip),
                                                   matrix.plane_bytes());
}

// Starts to sum a strip of deltas over its rows, which gives the biases' gradient. The ones are a single block, which
// every square of terms reads.
template <int Rows, int Planes>
__device__ __forceinline__ void start_bias_product(float* sums, BlockedFactor<Terms::down_columns, Planes> deltas) {
  start_product<8, Rows>(sums, deltas,
                         BlockedFactor<Terms::down_columns, 1>(shared_memory<char>(WarpgroupLayout::ones), 0, 0, 0));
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
    if (const u32 offset = at - KERNFIT_LAYOUT(net.weights(layer));
        offset < Constant<Config::sizes[layer]>::value * columns) {
      const int place =
          KERNFIT_LAYOUT(weights(layer)) + matrix_of<Config, layer>().at(offset / columns, offset % columns);
      store_split<Config::plan.planes>(bytes + place, matrix_of<Config, layer>().plane_bytes(), values);
    }
    if (const u32 offset = at - KERNFIT_LAYOUT(net.biases(layer)); offset < columns)
      store_as(reinterpret_cast<float*>(bytes + KERNFIT_LAYOUT(biases(layer))) + offset, values);
  });
}

}  // namespace kernfit::mlp::gpu
