#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit::cuda {

// `action` completes the sentence "the GPU failed to ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, so that it is not blamed on a later call.
  throw DeviceError(std::string("the GPU failed to ") + action + ": " + cudaGetErrorString(status) + ".");
}

// A destructor cannot throw. A fault that shows there is reported by the call that waits for the work.
inline void drop_error(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

inline void check_allocation(cudaError_t status, std::size_t bytes) {
  if (status != cudaErrorMemoryAllocation) return check(status, "allocate memory");
  drop_error(status);
  throw DeviceError(formatted("the GPU is out of memory: the job needs another {:.1f} MiB. Use --device cpu.",
                              static_cast<double>(bytes) / (1 << 20)));
}

}  // namespace kernfit::cuda
