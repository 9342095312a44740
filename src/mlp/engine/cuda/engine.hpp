#pragma once

#include <functional>

#include "mlp/engine/cuda/planner.hpp"

namespace kernfit::mlp::gpu {

// For tests and benchmarks, which run plans that the planner would not pick. `choose` is called once for each launch
// group.
template <class Real>
std::unique_ptr<Engine> make_engine(const std::vector<Job<Real>>& jobs, const GpuInfo& gpu,
                                    const std::function<Plan(const Method&)>& choose);

}  // namespace kernfit::mlp::gpu
