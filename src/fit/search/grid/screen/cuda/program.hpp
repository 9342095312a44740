#pragma once

#include "fit/search/grid/screen/plan.hpp"
#include "runtime/cuda/compiler.hpp"

namespace kernfit::fitting::gpu {

// CUDA for the plan's stages, with a kernel named `sweep`. It holds numbers and names of our own, and nothing of the
// user's text, the data or the axes' sizes, so one compiled kernel serves many fits.
cuda::Program sweep_program(const Plan& plan, Precision precision);

}  // namespace kernfit::fitting::gpu
