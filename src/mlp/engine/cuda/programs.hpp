// The few generated lines that instantiate the kernels for one job. They hold numbers and our own names, never text
// from a user.
#pragma once

#include "mlp/engine/cuda/planner.hpp"
#include "runtime/cuda/compiler.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::mlp::gpu {

// Defines the kernel `train`.
cuda::Program training_program(const Method& method, const Plan& plan);
cuda::Launch training_launch(const Method& method, const Plan& plan);

// Defines `copy`, `load` and `evaluate_rows`. It does not depend on the hidden layers or on `Plan::kind`.
cuda::Program support_program(const Architecture& net, const Plan& plan);

}  // namespace kernfit::mlp::gpu
