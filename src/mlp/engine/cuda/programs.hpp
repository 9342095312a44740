// The few generated lines that instantiate the kernels for one job. They hold numbers and our own names, never text
// from a user.
#pragma once

#include "kernfit/array.hpp"
#include "mlp/engine/cuda/planner.hpp"
#include "runtime/cuda/compiler.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::mlp::gpu {

// Defines the kernel `train`.
cuda::Program training_program(const Method& method, const Plan& plan);
cuda::Launch training_launch(const Method& method, const Plan& plan);

// Defines `copy`, `load` and `evaluate_rows`. It does not depend on the hidden layers or on `Plan::kind`.
cuda::Program support_program(const Architecture& net, const Plan& plan);

// The kernels `predict` and, for a tiled plan in fp16, `round_weights`.
struct PredictionPlan {
  int capability = 0;
  int real_bytes = 4;
  int operand_bytes = 4;
  DType sample_type = DType::float32;
  int result_bytes = 4;
  bool has_rules = false;
  bool has_scales = false;
  bool is_raw = false;
  bool gives_both_classes = false;
  // 0 unless the net stays on the chip.
  int warps = 0;
  int warp_rows = 0;
};
// Sets the last two.
void choose_warps(PredictionPlan& plan, const Architecture& net, const GpuInfo& gpu);
cuda::Program prediction_program(const Architecture& net, const PredictionPlan& plan);
cuda::Launch prediction_launch(const Architecture& net, const PredictionPlan& plan);

}  // namespace kernfit::mlp::gpu
