#pragma once

#include "fit/solve/cuda/arguments.hpp"

namespace kernfit::fitting::batch::gpu {

// `type` counts along the list of types.
template <class Real, class First, class... Rest>
__device__ Real read_as(const void* from, int type, u64 at) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type > 0) return read_as<Real, Rest...>(from, type - 1, at);
  }
  return static_cast<Real>(static_cast<const First*>(from)[at]);
}

template <class Real>
__device__ void gather_samples(const GatherArguments<Real>& arguments) {
  const u64 at = static_cast<u64>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= arguments.curves * arguments.samples) return;
  const u64 curve = arguments.picks == nullptr ? at / arguments.samples : arguments.picks[at / arguments.samples];
  arguments.to[at] =
      read_as<Real, signed char, short, int, long long, unsigned char, unsigned short, u32, u64, float, double>(
          arguments.from, arguments.type, curve * arguments.length + arguments.kept[at % arguments.samples]);
}

template <class Real>
__device__ void scatter_results(const ScatterArguments<Real>& arguments) {
  const u64 at = static_cast<u64>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < arguments.curves) arguments.to.from(arguments.places[at]).assign(arguments.from.from(at), arguments.columns);
}

}  // namespace kernfit::fitting::batch::gpu
