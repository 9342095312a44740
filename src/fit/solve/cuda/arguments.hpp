// What the host passes to the kernels.
#pragma once

#include "fit/solve/maths/task.hpp"

namespace kernfit::fitting::batch::gpu {

constexpr int block_threads = 64;
constexpr int gather_threads = 256;

// What plain convolutions keep of a series.
struct History {
  double* numbers;
  // Of the longest series.
  u64 length;
  // For one job or curve.
  u64 size;
};

// `Call` is a SearchCall, a FinishCall, or the sampler's work.
template <class Real, class Call>
struct KernelArguments {
  Task<Real> task;
  Chunk<Real> chunk;
  Call call;
  // With room for each item of the launch. If all would need too much, each launch takes some, from this one on.
  History history;
  u32 first_item;
};

// Of the curves in shared memory. It puts the samples that a warp reads at once on different banks.
KERNFIT_INLINE constexpr u32 shared_pitch(u64 samples, u32 lanes) {
  return (divide_up(static_cast<u32>(samples), lanes) | 1U) * lanes;
}

// From dense curves on the GPU, of any type, to the samples that are fitted.
template <class Real>
struct GatherArguments {
  const void* from;
  // As `DType` numbers it.
  int type;
  u64 length;
  const u64* kept;
  u64 samples;
  // Null for the first `curves`.
  const u64* picks;
  u64 curves;
  Real* to;
};

// From the results of a few curves to their places among all.
template <class Real>
struct ScatterArguments {
  Results<double> from;
  const u64* places;
  u64 curves;
  u64 columns;
  Results<Real> to;
};

}  // namespace kernfit::fitting::batch::gpu
