// The batch's two kernels. Each gives `Model::lanes` threads to a job or to a curve.
#pragma once

#include "fit/solve/cuda/curve.cuh"
#include "fit/solve/maths/finish.hpp"
#include "fit/solve/maths/search.hpp"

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

template <class Real, int Parameters>
struct OwnJob {
  const SearchCall<Real>& call;
  Job job;
  Finding& finding;

  __device__ __forceinline__ void draw(u32 turn, Real* values) const {
    const Real* const point = draw_of(call, job, turn, Parameters);
    KERNFIT_EACH(j, Parameters) values[j] = __ldg(point + j);
  }
  __device__ __forceinline__ void resume(Real* values) const {
    KERNFIT_EACH(j, Parameters) values[j] = static_cast<Real>(finding.values()[j]);
  }
};

template <class Model, class Real>
__device__ __forceinline__ void search_curves(const KernelArguments<Real, SearchCall<Real>>& arguments) {
  constexpr int parameters = Model::form().parameters;
  const SearchCall<Real>& call = arguments.call;
  Curve<Model> curve = own_curve<Model>(arguments, call.job_count, [&](u32 job) { return call.jobs[job].curve; });
  const u32 number = arguments.first_item + own_place<Model>();
  if (number >= call.job_count) return;
  auto& finding = *reinterpret_cast<Finding*>(call.findings + static_cast<u64>(number) * Finding::doubles(parameters));
  const OwnJob<Real, parameters> job{call, call.jobs[number], finding};
  const Search found(curve, arguments.task, call, job);
  if (threadIdx.x % Model::lanes == 0) found.store(finding, [](Real value) -> double { return value; });
}

template <class Model, class Real>
__device__ __forceinline__ void finish_curves(const KernelArguments<Real, FinishCall<Real>>& arguments) {
  const FinishCall<Real>& call = arguments.call;
  Curve<Model> curve = own_curve<Model>(arguments, arguments.chunk.count, [](u32 number) { return number; });
  const u32 number = arguments.first_item + own_place<Model>();
  if (number >= arguments.chunk.count) return;
  const Mark mark = call.marks == nullptr ? Mark::plain : call.marks[number];
  const Real* const start = call.starts + static_cast<u64>(number) * call.start_pitch;
  const Finish fit(
      curve, arguments.task, call, [&](int j) { return start[j]; }, static_cast<Real>(static_cast<int>(mark)));
  if (threadIdx.x % Model::lanes == 0) fit.store(call.results.from(number), [](Real value) { return value; });
}

}  // namespace kernfit::fitting::batch::gpu
