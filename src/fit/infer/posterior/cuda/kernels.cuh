// The sampler's kernels. A start or a chain has `Model::lanes` threads, and a mixture or a summary has a warp.
//
// Model is the batch's, and adds sizes(), and the functions prior, prior_slopes and sorted.
#pragma once

#include "fit/infer/posterior/cuda/arguments.hpp"
#include "fit/infer/posterior/maths/adaptation.hpp"
#include "fit/infer/posterior/maths/chain.hpp"
#include "fit/infer/posterior/maths/diagnostics.hpp"
#include "fit/infer/posterior/maths/likelihood.hpp"
#include "fit/infer/posterior/maths/mode.hpp"
#include "fit/solve/cuda/own_curve.cuh"

namespace kernfit::fitting::sampling::gpu {

using batch::gpu::KernelArguments;

template <class Model>
class CurveSource {
 public:
  using Value = typename Model::Real;
  static constexpr int capacity = Model::sizes().parameters;
  static constexpr int most_derived = Model::sizes().derived + 1;
  static constexpr int most_components = Model::sizes().components;
  static constexpr int mixture_size = most_components * Model::sizes().component_pitch();
  // Unless the mixture fits in registers, beside a model that needs few.
  static constexpr bool is_indexed = Model::is_simulated || mixture_size * sizeof(Value) > 480;

  __device__ CurveSource(batch::gpu::Curve<Model>& curve, Value delta) : curve_(curve), delta_(delta) {
    // It finds out whether any sample is missing.
    curve.census();
  }

  __device__ static constexpr Sizes sizes() { return Model::sizes(); }

  __device__ __forceinline__ Value likelihood(const Value* values, bool) const {
    if constexpr (Model::is_simulated) return simulated_likelihood(values);
    return sum_costs(curve_, sizes(), delta_, values);
  }
  __device__ __noinline__ void linearize(const Value* values, bool is_skipped,
                                         Linearization<Value, capacity>& normal) const {
    curve_.is_skipped = is_skipped;
    sum_normal(curve_, sizes(), delta_, values, normal);
    curve_.is_skipped = false;
  }
  __device__ __forceinline__ static void prior(const Value* values, Value* out) { Model::prior(values, 0, out); }
  __device__ __forceinline__ static void prior_slopes(const Value* values, Value* out) {
    Model::prior_slopes(values, 0, out);
  }
  __device__ __forceinline__ static void sorted(const Value* values, Value* out) { Model::sorted(values, 0, out); }
  __device__ __forceinline__ void derived(const Value* values, Value* out) const {
    curve_.for_each_derived(values, [&](int number, Value value, const Value*) { out[number] = value; });
  }

 private:
  // Out of line, so that a kernel has one copy of the integrator.
  __device__ __noinline__ Value simulated_likelihood(const Value* values) const {
    return sum_costs(curve_, sizes(), delta_, values);
  }

  batch::gpu::Curve<Model>& curve_;
  Value delta_;
};

// Calls `work(source, jobs)` for this thread's item, if it has one. A curve has `each` of them.
template <class Model, class Real, class Call, class Job>
__device__ __forceinline__ void with_own_job(const KernelArguments<Real, Work<Real, Call>>& arguments, u32 each,
                                             const Job& work) {
  const Workspace<Real>& space = arguments.call.space;
  const u32 items = space.active_count * each;
  auto curve = batch::gpu::own_curve<Model>(arguments, items, [&](u32 item) { return space.active[item / each]; });
  const u32 item = arguments.first_item + batch::gpu::own_place<Model>();
  if (item >= items) return;
  CurveSource<Model> source(curve, space.delta);
  work(source, Jobs<Real>(space, Model::sizes(), item, each, threadIdx.x % Model::lanes == 0));
}

template <class Model, class Real>
__device__ __forceinline__ void find_modes(const KernelArguments<Real, Work<Real, ModeCall>>& arguments) {
  const Work<Real, ModeCall>& work = arguments.call;
  with_own_job<Model>(arguments, work.call.each(work.space.record),
                      [&](CurveSource<Model>& source, const Jobs<Real>& jobs) {
                        ModeFinder(source, work.space, jobs).run(work.call.is_first);
                      });
}

template <class Model, class Real>
__device__ __forceinline__ void advance_chains(const KernelArguments<Real, Work<Real, ChainCall<Real>>>& arguments) {
  using Source = CurveSource<Model>;
  const Workspace<Real>& space = arguments.call.space;
  const ChainCall<Real>& call = arguments.call.call;
  with_own_job<Model>(arguments, space.record.chains, [&](Source& source, const Jobs<Real>& jobs) {
    const Real* const mixture = jobs.records[0] + space.record.mixture;
    if constexpr (Source::is_indexed) {
      Chain(source, space, jobs, call.steps, mixture + mixture_components, static_cast<int>(mixture[mixture_count]))
          .run(call);
    } else {
      Real held[Source::mixture_size];
      KERNFIT_EACH(at, Source::mixture_size) held[at] = mixture[mixture_components + at];
      Chain(source, space, jobs, call.steps, held, Source::most_components).run(call);
    }
  });
}

struct Warp : batch::gpu::LaneGroup<cuda::warp_size> {
  __device__ static u32 number() { return blockIdx.x * warps_per_block + cuda::warp_index(); }

  // Batcher's bitonic network. `count` is a power of two.
  template <class Real>
  __device__ static void sort(Real* numbers, int count) {
    for (int run = 2; run <= count; run *= 2) {
      for (int distance = run / 2; distance > 0; distance /= 2) {
        sync();
        for (int pair = rank(); pair < count / 2; pair += size) {
          const int first = 2 * pair - (pair & (distance - 1));
          const Real a = numbers[first];
          const Real b = numbers[first + distance];
          const bool rises = (first & run) == 0;
          numbers[first] = rises ? lesser(a, b) : greater(a, b);
          numbers[first + distance] = rises ? greater(a, b) : lesser(a, b);
        }
      }
    }
    sync();
  }
};

template <class Model, class Real>
__device__ __forceinline__ void adapt_mixtures(const Work<Real, AdaptCall>& work) {
  constexpr Sizes sizes = Model::sizes();
  if (Warp::number() >= work.space.active_count) return;
  Real room[(sizes.components + 1) * sizes.component_pitch()];
  MixtureFitter<Real, Warp, sizes.free, sizes.components>(sizes, work.space, work.space.active[Warp::number()], room)
      .run(work.call.draws);
}

template <class Model, class Real>
__device__ __forceinline__ void summarise_draws(const Summaries<Real>& work) {
  constexpr Sizes sizes = Model::sizes();
  const u32 item = work.first_item + Warp::number();
  if (item >= work.space.active_count * sizes.reported()) return;
  const u64 each = 2ULL * work.space.record.chains * work.space.record.draws;
  Real* const room = work.room != nullptr ? work.room + Warp::number() * each
                                          : cuda::shared_memory<Real>() + cuda::warp_index() * each;
  Summariser<Real, Warp> summariser(sizes, work.space, work.space.active[item / sizes.reported()], room);
  const Statistics<Real> found = summariser.run(item % sizes.reported(), work.call);
  if (Warp::rank() == 0) work.call.statistics[item] = found;
}

}  // namespace kernfit::fitting::sampling::gpu
