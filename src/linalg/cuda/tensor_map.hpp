#pragma once

#include "linalg/cuda/arguments.hpp"

namespace kernfit::linalg::gpu {

// For copies of boxes from dense lines of bytes. What lies beyond them reads as zero.
TensorMap map_lines(void* first, Index lines, Index line_bytes);

}  // namespace kernfit::linalg::gpu
