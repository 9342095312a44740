#include "runtime/cuda/toolkit.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>

#include "core/format.hpp"
#include "runtime/python_packages.hpp"

namespace kernfit::cuda {

SharedLibrary open_toolkit_library(const char* name, const char* what) {
  const int major = CUDART_VERSION / 1000;
  std::string file = formatted("lib{}.so.{}", name, major);
  // NVIDIA's wheels have shared a folder since CUDA 13.
  for (const std::string& package : {formatted("cu{}", major), formatted("cuda_{}", name), std::string(name)}) {
    if (const auto found = find_in_python_packages("nvidia/" + package + "/lib", file)) file = *found;
  }
  std::vector<std::filesystem::path> folders;
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(std::filesystem::path(home) / "lib64");
  folders.emplace_back(KERNFIT_CUDA_LIBRARY_DIR);
  folders.emplace_back("/usr/local/cuda/lib64");
  return {file, folders, what, "Install the CUDA toolkit, or point CUDA_HOME at it. With pip, install kernfit[cuda]."};
}

}  // namespace kernfit::cuda
