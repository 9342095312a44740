// The generated source for a plan.
#pragma once

#include "fit/solve/engine.hpp"
#include "runtime/cuda/compiler.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> batch_kernel_sources();
}

namespace kernfit::fitting::batch::gpu {

// How a block's threads share out their curves.
struct Layout {
  // Without slopes, a simulation's threads have none to share out.
  Layout(const Plan& plan, Sigmas sigmas, std::size_t real_bytes, bool has_slopes = true);

  // Threads to a curve.
  int lanes = 1;
  // 0 if the curves stay in global memory.
  int shared_bytes = 0;
};

// The Model of curve.cuh, with the function `shapes` and `more` members. The macros go before any header.
struct ModelText {
  std::string macros;
  std::string definition;
};
ModelText model_text(const Plan& plan, Sigmas sigmas, const Layout& layout, std::size_t real_bytes,
                     const std::string& more);
std::string function_text(std::string_view name, const formula::Tape& tape);

// A search and a finish are compiled apart, as many jobs need only one. The first defines the kernel `search`, and the
// second `finish`. Both define `gather`.
enum class Phase { search, finish };
cuda::Program batch_program(const Plan& plan, Sigmas sigmas, std::size_t real_bytes, Phase phase);

}  // namespace kernfit::fitting::batch::gpu
