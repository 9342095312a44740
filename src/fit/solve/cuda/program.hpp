// The generated source for a plan.
#pragma once

#include "fit/solve/engine.hpp"
#include "runtime/cuda/compiler.hpp"

namespace kernfit::fitting::batch::gpu {

// How a block's threads share out their curves.
struct Layout {
  Layout(const Plan& plan, Sigmas sigmas, std::size_t real_bytes);

  // Threads to a curve.
  int lanes = 1;
  // 0 if the curves stay in global memory.
  int shared_bytes = 0;
};

// A search and a finish are compiled apart, as many jobs need only one. The first defines the kernel `search`, and the
// second `finish`. Both define `gather`.
enum class Phase { search, finish };
cuda::Program batch_program(const Plan& plan, Sigmas sigmas, std::size_t real_bytes, Phase phase);

}  // namespace kernfit::fitting::batch::gpu
