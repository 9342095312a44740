// A plain convolution, whose sums a warp shares. All its threads have the same numbers in their machines.
#pragma once

#include "fit/model/simulation/maths/functions.hpp"
#include "fit/solve/cuda/arguments.hpp"
#include "fit/solve/cuda/lanes.cuh"

namespace kernfit::fitting::batch::gpu {

// From the two operands in the results, leaves their convolution there. For each stage, the history has each of the
// operands' numbers over a whole series.
template <class Machine>
__device__ __forceinline__ void convolve_in_warp(Machine& machine, History history, int stage, u32 place) {
  using Warp = LaneGroup<cuda::warp_size>;
  const int width = machine.layout().width;
  const int results = machine.layout().results;
  const auto series = [&](int number) { return history.numbers + (stage * 2 * width + number) * history.length; };
  __syncwarp();
  KERNFIT_STEP_EACH(number, 2 * width) {
    if (Warp::rank() == 0) series(number)[place] = machine[results + number];
    machine[results + number] = 0;
  }
  __syncwarp();
  const auto varies = [&](int operand, int j) { return (machine.stage(stage).varying[operand] >> j & 1) != 0; };
  for (u32 at = Warp::rank(); at <= place; at += Warp::size) {
    const double first = series(0)[at];
    const double second = series(width)[place - at];
    machine[results] += first * second;
    KERNFIT_STEP_EACH(j, width - 1) {
      if (varies(0, j)) machine[results + 1 + j] += series(1 + j)[at] * second;
      if (varies(1, j)) machine[results + 1 + j] += first * series(width + 1 + j)[place - at];
    }
  }
  KERNFIT_STEP_EACH(j, width) machine[results + j] = Warp::sum(machine[results + j]);
}

}  // namespace kernfit::fitting::batch::gpu
