// The kernels around training, which no plan changes: packing rows, planning steps, and evaluating the net.
#pragma once

#include "mlp/cuda/kernels/tiled_forward.cuh"

namespace kernfit::mlp::gpu {

template <class Visit>
__device__ __forceinline__ void for_each_in_grid(u64 count, const Visit& visit) {
  const u64 threads = static_cast<u64>(gridDim.x) * blockDim.x;
  for (u64 index = static_cast<u64>(blockIdx.x) * blockDim.x + threadIdx.x; index < count; index += threads)
    visit(index);
}

template <class Config, class Real>
__device__ void pack_rows(const PackArguments<Real>& arguments) {
  using Operand = typename Config::Operand;
  const int stride = padded(arguments.columns);
  for_each_in_grid(arguments.rows * stride, [&](u64 at) {
    const auto column = static_cast<int>(at % stride);
    const Real value = column < arguments.columns ? arguments.from[at / stride * arguments.columns + column] : 0;
    static_cast<Operand*>(arguments.to)[at] = convert<Operand>(value);
  });
}

template <class Real>
__device__ void prepare_steps(const StepPlan<Real>& steps) {
  const Shuffle order = steps.stretch.row_order(steps.run);
  for_each_in_grid(steps.stretch.batches * steps.slots_per_step, [&](u32 at) {
    const u32 step = at / steps.slots_per_step;
    const u32 slot = at % steps.slots_per_step;
    const u32 batch = steps.stretch.first_batch + step;
    steps.order[at] =
        slot < steps.run.rows_in_batch(batch) ? static_cast<int>(order(batch * steps.run.batch + slot)) : -1;
    if (slot == 0) steps.scales[step] = step_scale<Real>(steps.rule, steps.run, steps.stretch, step);
    if (at == 0) *steps.arrivals = 0;
  });
}

// Each block takes a tile's height of rows through all the layers by itself, in its own part of the scratch.
template <class Config, class Real>
__device__ void evaluate(const EvaluateArguments<Real>& arguments) {
  using Operand = typename Config::Operand;
  constexpr int height = tile_shape(TileSize::medium, sizeof(Real)).rows;
  constexpr int width = tile_shape(TileSize::medium, sizeof(Real)).columns;
  constexpr int logit_stride = TiledRows<Config>::logit_stride;
  const LayerTable& layers = arguments.layers;
  const int columns = padded(layers.entries[0].inputs);
  const u64 scratch_row = static_cast<u64>(block_index()) * height;
  const ScratchPointers<Real> scratch{
      static_cast<Operand*>(arguments.scratch.values) + scratch_row * layers.padded_units, nullptr,
      arguments.scratch.logits + scratch_row * logit_stride};
  const Dropout<Real> no_dropout({}, 0);

  double loss = 0;
  for (u64 top = scratch_row; top < arguments.rows; top += block_count() * height) {
    const int count = lesser<int>(height, arguments.rows - top);
    const TiledRows<Config> rows{
        layers,
        static_cast<const Operand*>(arguments.operands),
        {static_cast<const Operand*>(arguments.samples.inputs) + top * columns, count, columns, columns},
        arguments.samples.answers + top * answers_per_row<Config>,
        scratch,
        height};
    for (int layer = 0; layer < layers.count; ++layer) {
      for (int left = 0; left < layers.entries[layer].outputs; left += width) {
        rows.template forward_tile<TileSize::medium>(layer, 0, left, no_dropout);
      }
    }
    if (arguments.losses != nullptr) loss += rows.score(0, count);
    if (arguments.logits == nullptr) continue;
    for (int at = thread_index(); at < count * Config::outputs; at += product_threads) {
      const int row = at / Config::outputs;
      arguments.logits[top * Config::outputs + at] = scratch.logits[row * logit_stride + at % Config::outputs];
    }
  }
  if (arguments.losses != nullptr) store_block_sum(loss, arguments.losses);
}

}  // namespace kernfit::mlp::gpu
