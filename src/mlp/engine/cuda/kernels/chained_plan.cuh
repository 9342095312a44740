// Plan 4, for throughput: one block a net, in fp16. Each warp takes its own rows forward and back with the activations
// in registers, and the block meets only to sum each layer's gradient. A level's deltas take the place of its values,
// and no gradient is stored, so a whole batch often fits where the fused plan needs several chunks.
//
// Config adds `threads`, `strips` (of 16 rows, for each warp), `chunk_rows`, `chunks_per_step` and `has_state_on_chip`.
#pragma once

#include "mlp/engine/cuda/kernels/chained_gradient.cuh"
#include "mlp/engine/cuda/kernels/chained_rows.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
struct ChainedChunk {
  using Warp = WarpRows<Config>;
  template <int Level>
  using Rows = typename Warp::template Rows<Level>;

  const StepUpdate& update;
  Warp warp;
  u32 number;
  // This chunk's rows, and in the end the next one's.
  typename Warp::Arrival& arrival;

  // Returns this thread's part of the loss.
  __device__ __forceinline__ float run() const {
    float loss = 0;
    Rows<Config::layers - 1> below;
    if (Warp::has_rows()) {
      arrival.settle();
      const Rows<Config::layers - 1> values = warp.forward();
      below = pass_down<Config::layers - 1>(warp.score(values, loss), values);
    }
    descend<Config::layers - 1>(below);
    return loss;
  }

  // Puts a layer's output deltas in shared memory, and returns its inputs' deltas.
  template <int Index>
  __device__ __forceinline__ Rows<Index> pass_down(const Rows<Index + 1>& deltas,
                                                   const Rows<Index>& values = {}) const {
    Warp::template store<Index + 1>(deltas);
    if constexpr (Index > 0) return warp.template backward<Index>(deltas, values);
    return {};
  }

  // The deltas below a layer are worked out before its gradient, as they need its old weights. They wait in registers
  // until the gradient is done with the values that they replace.
  template <int Index>
  __device__ __forceinline__ void descend(const Rows<Index>& below) const {
    if constexpr (Index == 0) arrival = {update.arguments.steps, number + 1};
    if constexpr (Index > 0) below.pin(update.scale.per_row < 0);
    __syncthreads();
    LayerGradient<Config, Index>(update).run();
    __syncthreads();
    if constexpr (Index > 0) descend<Index - 1>(Warp::has_rows() ? pass_down<Index - 1>(below) : Rows<Index - 1>());
  }
};

template <class Config>
__device__ __forceinline__ void train_chained(const TrainArguments<float>& arguments) {
  const StepPlan<float>& steps = arguments.steps;
  clear_shared_memory(Constant<chained_layout<Config>().bytes()>::value);  // Padding must be zero.
  typename WarpRows<Config>::Arrival arrival(steps, 0);
  for_each_constant<Config::layers>(
      [&](auto layer) { ChainedLayer<Config, decltype(layer)::value>::fetch_state(arguments.state); });
  __syncthreads();

  double loss = 0;
  for (u32 step = 0; step < steps.range.batches; ++step) {
    const StepScale<float> scale = steps.scales[step];
    const Dropout<float> dropout(steps.run, steps.range.first_step(steps.run) + step);
#pragma unroll 1
    for (int part = 0; part < Config::chunks_per_step; ++part) {
      const StepUpdate update{arguments, scale, part};
      const u32 chunk = step * Config::chunks_per_step + part;
      loss += ChainedChunk<Config>{update, {dropout, part * Config::chunk_rows}, chunk, arrival}.run();
    }
  }
  for_each_constant<Config::layers>(
      [&](auto layer) { ChainedLayer<Config, decltype(layer)::value>::return_state(arguments.state); });
  store_block_sum(loss, arguments.losses);
}

}  // namespace kernfit::mlp::gpu
