#pragma once

#include "runtime/shared_library.hpp"

namespace kernfit::cuda {

// A library of the CUDA toolkit, such as "nvrtc", in the major version that this was built with.
SharedLibrary open_toolkit_library(const char* name, const char* what);

}  // namespace kernfit::cuda
