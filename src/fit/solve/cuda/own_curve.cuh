// Which of a launch's items a thread works on, and that item's curve.
#pragma once

#include "fit/solve/cuda/curve.cuh"

namespace kernfit::fitting::batch::gpu {

template <class Model>
constexpr u32 items_per_block = block_threads / Model::lanes;

// This thread's job or curve, among those of the launch.
template <class Model>
__device__ __forceinline__ u32 own_place() {
  return blockIdx.x * items_per_block<Model> + threadIdx.x / Model::lanes;
}

// The block copies the curves of its items, from `first` on, in whole cache lines. Returns this thread's.
template <class Model, class Real, class CurveOf>
__device__ const Real* bring_on_chip(const Real* all, u32 samples, u32 first, u32 items, const CurveOf& curve_of,
                                     int buffer) {
  const u32 pitch = shared_pitch(samples, Model::lanes);
  Real* const tile = cuda::shared_memory<Real>() + buffer * items_per_block<Model> * pitch;
  const u32 count = lesser<u32>(items_per_block<Model>, items - first) * samples;
#pragma unroll 4
  for (u32 at = threadIdx.x; at < count; at += block_threads) {
    const u32 item = at / samples;
    const u32 sample = at - item * samples;
    tile[item * pitch + sample] = all[static_cast<u64>(curve_of(first + item)) * samples + sample];
  }
  __syncthreads();
  return tile + threadIdx.x / Model::lanes * pitch;
}

// The curve of this thread's item, or past the end, any. All the block's threads must call it.
template <class Model, class Real, class Call, class CurveOf>
__device__ __forceinline__ Curve<Model> own_curve(const KernelArguments<Real, Call>& arguments, u32 items,
                                                  const CurveOf& curve_of) {
  const Task<Real>& task = arguments.task;
  const Chunk<Real>& chunk = arguments.chunk;
  const u32 curve = curve_of(lesser(arguments.first_item + own_place<Model>(), items - 1));
  History history = arguments.history;
  history.numbers += own_place<Model>() * history.size;
  if constexpr (Model::is_grouped) {
    const u64* const ends = task.starts + chunk.first + curve;
    const Real* const columns = task.columns + ends[0];
    return {
        task,   columns, columns + response_column * task.rows, columns + sigma_column * task.rows, ends[1] - ends[0],
        history};
  } else {
    const u32 first = arguments.first_item + blockIdx.x * items_per_block<Model>;
    const auto own = [&](const Real* all, int buffer) {
      return Model::is_on_chip ? bring_on_chip<Model>(all, task.rows, first, items, curve_of, buffer)
                               : all + curve * task.rows;
    };
    const Real* const responses = own(chunk.responses, 0);
    const Real* const sigmas = Model::has_own_sigmas ? own(chunk.sigmas, 1) : task.columns + sigma_column * task.rows;
    return {task, task.columns, responses, sigmas, task.rows, history};
  }
}

}  // namespace kernfit::fitting::batch::gpu
