// The generated lines that turn a bound's steps into kernels.
#pragma once

#include "fit/search/grid/bounds/program.hpp"
#include "runtime/cuda/compiler.hpp"

namespace kernfit::fitting::gpu {

// It holds the kernels `vote` and `pack`. It depends on the formula and the loss, and not on the data or the axes.
cuda::Program bounds_program(const BoundProgram& program);

}  // namespace kernfit::fitting::gpu
