#include "runtime/cuda/toolkit.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>

#include "core/format.hpp"

namespace kernfit::cuda {

SharedLibrary open_toolkit_library(const char* name, const char* what) {
  std::vector<std::filesystem::path> folders;
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(std::filesystem::path(home) / "lib64");
  folders.emplace_back(KERNFIT_CUDA_LIBRARY_DIR);
  folders.emplace_back("/usr/local/cuda/lib64");
  return {formatted("lib{}.so.{}", name, CUDART_VERSION / 1000), folders, what,
          "Install the CUDA toolkit, or point CUDA_HOME at it."};
}

}  // namespace kernfit::cuda
