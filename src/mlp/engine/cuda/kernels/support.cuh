// The kernels around training, which no plan changes: loading a step range's rows, evaluating, and copying weights.
#pragma once

#include "mlp/engine/cuda/kernels/load_rows.cuh"
#include "mlp/engine/cuda/kernels/tiled_forward.cuh"

namespace kernfit::mlp::gpu {

template <class Config, class Real>
__device__ void copy_weights(const CopyArguments<Real>& arguments, const LayerTable& layers) {
  const int count = layers.entries[0].biases + layers.padded_units;
  const int stride = 4 * block_count() * product_threads;
  for (int at = 4 * (block_index() * product_threads + thread_index()); at < count; at += stride) {
    const Quad<Real> weights = load_as<Real, 4>(arguments.from + at);
    store_as(arguments.to + at, weights);
    if (arguments.operands_to == nullptr) continue;
    store_as(static_cast<typename Config::Operand*>(arguments.operands_to) + at, weights);
  }
}

template <class Config, class Real>
__device__ void load_steps(const TrainArguments<Real>& arguments, const LayerTable& layers) {
  const StepPlan<Real>& steps = arguments.steps;
  const u32 batches = steps.range.batches;
  if (block_index() == 0 && thread_index() == 0) *steps.arrivals = 0;
  for (u32 step = block_index() * product_threads + thread_index(); step < batches;
       step += block_count() * product_threads) {
    steps.scales[step] = step_scale<Real>(steps.rule, steps.run, steps.range, step);
  }

  const RowLoader<Config> loader(arguments.source, layers.entries[0].inputs);
  const RowOrder order(steps.run, steps.range.epoch);
  const u32 height = rows_per_load(layers.entries[0].inputs);
  const u32 slots = batches * steps.slots_per_step;
  const auto place_of = [&](u32 slot) {
    const u32 batch = steps.range.first_batch + slot / steps.slots_per_step;
    const u32 within = slot % steps.slots_per_step;
    return within < steps.run.rows_in_batch(batch) ? order(batch * steps.run.batch + within) : no_sample;
  };
  const bool keeps_rows = steps.order != nullptr;
  for (u32 slot = block_index() * product_threads + thread_index(); keeps_rows && slot < slots;
       slot += block_count() * product_threads)
    steps.order[slot] = place_of(slot);
  const u32 rows = !keeps_rows ? slots : steps.has_rows ? 0 : steps.run.rows;
  for (u32 top = block_index() * height; top < rows; top += block_count() * height) {
    const u32 count = lesser(height, rows - top);
    const u32 own = top + thread_index();
    loader.load(thread_index() >= count ? no_sample : keeps_rows ? own : place_of(own), count, steps.slots, top);
  }
}

// Each block takes a tile's height of rows through all the layers by itself, in its own part of the scratch.
template <class Config, class Real>
__device__ void evaluate(const EvaluateArguments<Real>& arguments, const LayerTable& layers) {
  using Operand = typename Config::Operand;
  constexpr int height = tile_shape(TileSize::medium, sizeof(Real)).rows;
  constexpr int logit_stride = TiledRows<Config>::logit_stride;
  const int columns = padded(layers.entries[0].inputs);
  const u64 scratch_row = static_cast<u64>(block_index()) * height;
  const ScratchPointers<Real> scratch{
      static_cast<Operand*>(arguments.scratch.values) + scratch_row * layers.padded_units, nullptr,
      arguments.scratch.logits + scratch_row * logit_stride};

  double loss = 0;
  for (u64 top = scratch_row; top < arguments.source.count; top += block_count() * height) {
    const int count = static_cast<int>(lesser<u64>(height, arguments.source.count - top));
    const u32 place = thread_index() < count ? top + thread_index() : no_sample;
    RowLoader<Config>(arguments.source, layers.entries[0].inputs).load(place, count, arguments.loaded, scratch_row);
    const TiledRows<Config> rows{
        layers,
        static_cast<const Operand*>(arguments.operands),
        {static_cast<const Operand*>(arguments.loaded.inputs) + scratch_row * columns, count, columns, columns},
        arguments.loaded.labels + scratch_row * labels_per_row<Config>,
        scratch,
        height};
    rows.forward_in_block();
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
