#pragma once

#include "linalg/blas_call.hpp"

namespace kernfit::linalg::cpu {

// OpenBLAS is loaded on first use: it starts a spinning thread for each core, which no other command should pay for.
void multiply_with_openblas(const BlasCall& call, int threads);

}  // namespace kernfit::linalg::cpu
