// Plan 2: every block keeps the whole net in shared memory and takes its share of each batch through it, a chunk of
// rows at a time.
//
// Config adds `team`, `blocks`, `copies`, `threads`, `chunk_rows` and `chunks_per_step` (for each block).
#pragma once

#include "mlp/engine/cuda/kernels/fused_passes.cuh"
#include "mlp/engine/cuda/kernels/fused_update.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
__device__ __forceinline__ auto make_update(const TrainArguments<typename Config::Real>& arguments) {
  if constexpr (Config::team == Team::grid) {
    return GridUpdate<Config>(arguments);
  } else if constexpr (Config::team == Team::cluster) {
    return OnChipUpdate<Config, ClusterExchange<Config>>(arguments);
  } else {
    return OnChipUpdate<Config, BlockExchange<Config>>(arguments);
  }
}

template <class Config>
__device__ __forceinline__ void train_fused(const TrainArguments<typename Config::Real>& arguments) {
  using Real = typename Config::Real;
  const StepPlan<Real>& steps = arguments.steps;
  clear_shared_memory(FusedMemory<Config>::bytes);  // Padding must be zero, and nothing else writes it.
  FusedMemory<Config>::start_loading_weights(arguments.state.operands);
  const ChunkLoader<Config> loader(steps);
  auto update = make_update<Config>(arguments);
  StepUpdater<Config> optimizer(arguments.constants);

  for (u32 step = 0; step < steps.range.batches; ++step) {
    optimizer.begin_step(steps.scales[step]);
    const Dropout<Real> dropout(steps.run, steps.range.first_step(steps.run) + step);
#pragma unroll 1
    for (int part = 0; part < Config::chunks_per_step; ++part) {
      const int chunk = step * Config::chunks_per_step + part;
      const int first_row = (team_rank<Config>() * Config::chunks_per_step + part) * Config::chunk_rows;
      await_copies<0>();
      const Real loss = ChunkPasses<Config>(dropout, chunk & 1, first_row, part == 0, arguments.state).run([&] {
        loader.start(chunk + 1);
      });
      if (blockIdx.x % Config::copies == 0) optimizer.add_loss(loss);
    }
    update.apply(optimizer);
    optimizer.end_step(steps, step);
  }
  update.finish();
  store_block_sum(optimizer.loss(), arguments.losses);
}

}  // namespace kernfit::mlp::gpu
