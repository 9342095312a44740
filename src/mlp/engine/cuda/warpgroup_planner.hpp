// Choosing the teams and tiles of the warpgroup plan.
#pragma once

#include "mlp/engine/cuda/planner.hpp"

namespace kernfit::mlp::gpu {

struct WarpgroupChoice {
  WarpgroupPlan plan;
  // Of a step.
  double cycles;
};

// Every way that fits, the fastest first, for a net that has so many multiprocessors and so much shared memory in each.
std::vector<WarpgroupChoice> warpgroup_choices(const Method& method, int multiprocessors, std::size_t shared_bytes);

}  // namespace kernfit::mlp::gpu
