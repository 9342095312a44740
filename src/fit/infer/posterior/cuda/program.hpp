// The generated source for a target.
#pragma once

#include "fit/infer/posterior/target.hpp"
#include "fit/solve/cuda/program.hpp"

namespace kernfit::fitting::sampling::gpu {

// They are compiled apart, and so at once. The first defines the kernels `run` and `gather`, the second `run`, and the
// last `adapt` and `summarise`.
enum class Stage { chains, modes, draws };

batch::gpu::Layout layout_for(const Target& target, batch::Sigmas sigmas, std::size_t real_bytes, Stage stage);
cuda::Program sampler_program(const Target& target, batch::Sigmas sigmas, std::size_t real_bytes, Stage stage);

}  // namespace kernfit::fitting::sampling::gpu
