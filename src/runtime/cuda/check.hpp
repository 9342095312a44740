#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "kernfit/error.hpp"

namespace kernfit::cuda {

// `action` completes the sentence "the GPU failed to ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, so that it is not blamed on a later call.
  throw DeviceError(std::string("the GPU failed to ") + action + ": " + cudaGetErrorString(status) + ".");
}

}  // namespace kernfit::cuda
