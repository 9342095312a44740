// The generated source for a plan. It holds numbers and our own names, never text from a user.
#pragma once

#include "fit/many/engine.hpp"
#include "runtime/cuda/compiler.hpp"

namespace kernfit::fitting::many::gpu {

// How many threads share a curve: one for a short curve, and a warp for a long one.
int lanes_per_curve(const Plan& plan, Sigmas sigmas, std::size_t real_bytes);

// Defines the kernels `fit` and `gather`.
cuda::Program fit_program(const Plan& plan, Sigmas sigmas, std::size_t real_bytes);

}  // namespace kernfit::fitting::many::gpu
