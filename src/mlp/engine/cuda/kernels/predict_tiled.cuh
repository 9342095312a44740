// Prediction with a net of any size. Each block takes a tile's height of rows through all the layers, in its own part
// of the scratch, which stays in the cache.
#pragma once

#include "mlp/engine/cuda/kernels/predict_rows.cuh"
#include "mlp/engine/cuda/kernels/tiled_forward.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class TiledPredictor {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  static constexpr int warp_rows = rows_per_evaluator * warp_size / product_threads;
  static constexpr int columns = padded(Config::sizes[0]);
  static constexpr int logit_stride = TiledRows<Config>::logit_stride;
  static constexpr u64 count = Layout{Config::sizes, Config::layers}.count();

 public:
  // It comes first, if the operands are fp16.
  __device__ static void round_weights(const PredictArguments& arguments) {
    for (u64 at = 4 * (blockIdx.x * blockDim.x + threadIdx.x); at < count * arguments.nets;
         at += 4 * gridDim.x * blockDim.x)
      store_as(static_cast<Operand*>(arguments.operands) + at,
               load_as<Real, 4>(static_cast<const Real*>(arguments.weights) + at));
  }

  __device__ static void run(const PredictArguments& arguments) {
    const LayerTable& layers = arguments.layers;
    auto* const inputs = reinterpret_cast<Operand*>(
        arguments.scratch + block_index() * tiled_scratch_bytes(columns, layers.padded_units, Config::outputs,
                                                                sizeof(Operand), sizeof(Real)));
    Operand* const values = inputs + u64{rows_per_evaluator} * columns;
    auto* const logits = reinterpret_cast<Real*>(values + u64{rows_per_evaluator} * layers.padded_units);
    const int own = warp_index() * warp_rows;
    for (u32 top = block_index() * rows_per_evaluator; top < arguments.rows;
         top += block_count() * rows_per_evaluator) {
      const int height = static_cast<int>(lesser<u32>(rows_per_evaluator, arguments.rows - top));
      for (int net = 0; net < arguments.nets; ++net) {
        if (own < height)
          load_inputs<Config, warp_rows, columns, columns>(arguments, net, top + own,
                                                           inputs + static_cast<u64>(own) * columns);
        __syncthreads();
        TiledRows<Config>{layers,
                          static_cast<const Operand*>(arguments.operands) + net * count,
                          {inputs, height, columns, columns},
                          nullptr,
                          {values, nullptr, logits},
                          rows_per_evaluator}
            .forward_in_block();
        finish_rows<Config, logit_stride>(arguments, net, top + own, lesser(warp_rows, height - own),
                                          logits + static_cast<u64>(own) * logit_stride);
      }
    }
  }
};

}  // namespace kernfit::mlp::gpu
