// Plan 5, for Hopper: teams of warpgroups take tiles of rows through the whole net and back, with the products
// straight from shared memory. The grid meets only to make the gradient and the new weights.
//
// Config adds `plan`, a WarpgroupPlan.
#pragma once

#include "mlp/engine/cuda/kernels/warpgroup_gradient.cuh"
#include "mlp/engine/cuda/kernels/warpgroup_passes.cuh"
#include "mlp/engine/cuda/kernels/warpgroup_squares.cuh"

namespace kernfit::mlp::gpu {

// The host may have changed the weights since the last launch. The padding stays zero.
template <class Config>
__device__ void make_image(const StatePointers<float>& state) {
  const int threads = static_cast<int>(blockDim.x);
  for (int at = 4 * (block_index() * threads + thread_index()); at < KERNFIT_LAYOUT(net.count());
       at += 4 * block_count() * threads)
    store_in_image<Config>(state.image, at, load_as<float, 4>(state.weights + at));
}

// Out of line, so that the optimiser and its addresses take no registers during the passes.
template <class Config, int Parts>
__device__ __noinline__ void update_weights(const StatePointers<float>& state, StepUpdater<Config>& optimizer) {
  constexpr int count = KERNFIT_LAYOUT(net.count());
  constexpr int lanes = lanes_per_quad(count, Parts, Config::plan.blocks, Config::plan.warpgroups() * warpgroup_size);
  apply_partial_gradients<Config, Parts, lanes>(
      state, optimizer, count, KERNFIT_LAYOUT(net.biases(0)),
      [&](int at, const Quad<float>& values) { store_in_image<Config>(state.image, at, values); });
}

template <class Config, class Gradient>
__device__ __forceinline__ void train_with_warpgroups(const TrainArguments<float>& arguments) {
  using Team = TileTeam<Config>;
  const StepPlan<float>& steps = arguments.steps;
  const StatePointers<float>& state = arguments.state;
  Team team(steps);
  WeightSupply<Config> weights(team, state.image);
  Gradient gradient(team, arguments);
  StepUpdater<Config> optimizer(arguments.constants);
  GridBarrier barrier(steps.arrivals);
  if (thread_index() < 8 * 8)
    shared_memory<unsigned short>(WarpgroupLayout::ones)[thread_index()] = plane_one<Config::plan.planes>;
  fence_shared_for_async();
  team.start_loading(steps, 0, team.first_tile());
  make_image<Config>(state);
  barrier.sync();

  for (u32 step = 0; step < steps.range.batches; ++step) {
    const StepScale<float> scale = steps.scales[step];
    const Dropout<float> dropout(steps.run, steps.range.first_step(steps.run) + step);
    gradient.begin_step();
    if (block_index() < Team::tiles)
      weights.begin_step(step, divide_up(Team::tiles - team.first_tile(), Team::tile_stride));
#pragma unroll 1
    for (int tile = team.first_tile(); tile < Team::tiles; tile += Team::tile_stride) {
      gradient.release_tile();
      team.await_tile();
      team.start_loading(steps, step, tile + Team::tile_stride);
      optimizer.add_loss(TilePasses<Config, Gradient>(team, weights, gradient, dropout, tile * Team::rows).run());
    }
    optimizer.begin_step(scale);
    gradient.finish_step(barrier, optimizer);
    team.start_loading(steps, step + 1, team.first_tile());
    if constexpr (Gradient::partial_gradients > 0) {
      barrier.sync();
      update_weights<Config, Gradient::partial_gradients>(state, optimizer);
    }
    optimizer.end_step(steps, step);
    barrier.sync();
  }
  store_block_sum(optimizer.loss(), arguments.losses);
}

}  // namespace kernfit::mlp::gpu
