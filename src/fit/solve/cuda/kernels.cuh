// The batch's two kernels. Each gives `Model::lanes` threads to a job or to a curve.
#pragma once

#include "fit/solve/cuda/own_curve.cuh"
#include "fit/solve/maths/finish.hpp"
#include "fit/solve/maths/search.hpp"

namespace kernfit::fitting::batch::gpu {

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
