// What the host passes to the sampler's kernels.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"
#include "fit/solve/cuda/arguments.hpp"

namespace kernfit::fitting::sampling::gpu {

// The kernels that work on a curve's draws give each item a warp.
constexpr int warps_per_block = 2;

template <class Real, class Call>
struct Work {
  Workspace<Real> space;
  Call call;
};

template <class Real>
struct Summaries {
  Workspace<Real> space;
  SummaryCall<Real> call;
  u32 first_item;
  // For the warps of the launch to sort in. Null if shared memory has room.
  Real* room;
};

}  // namespace kernfit::fitting::sampling::gpu
