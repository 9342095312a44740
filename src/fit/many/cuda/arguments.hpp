// What the host passes to the kernels.
#pragma once

#include "fit/many/maths/task.hpp"

namespace kernfit::fitting::many::gpu {

constexpr int block_threads = 64;

template <class Real>
struct FitArguments {
  Task<Real> task;
  Batch<Real> batch;
};

// A block whose threads each take a curve keeps the curves in shared memory. An odd pitch puts them on different banks.
KERNFIT_INLINE constexpr u32 shared_pitch(u64 samples) { return static_cast<u32>(samples) | 1U; }

// From dense curves on the GPU, of any type, to the samples that are fitted.
template <class Real>
struct GatherArguments {
  const void* from;
  // As `DType` numbers it.
  int type;
  u64 length;
  const u64* kept;
  u64 samples;
  u64 curves;
  Real* to;
};

}  // namespace kernfit::fitting::many::gpu
