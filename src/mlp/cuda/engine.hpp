#pragma once

#include "mlp/cuda/planner.hpp"

namespace kernfit::mlp::gpu {

// For tests and benchmarks, which run plans that the planner would not pick.
template <class Real>
std::unique_ptr<Engine> make_engine(const Job<Real>& job, const GpuInfo& gpu, const Plan& plan);

}  // namespace kernfit::mlp::gpu
