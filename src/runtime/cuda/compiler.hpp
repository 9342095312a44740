// Compiling kernels at run time with NVRTC, which is loaded on first use and needs no GPU.
#pragma once

#include <span>
#include <string>

#include "kernfit/device.hpp"
#include "runtime/disk_cache.hpp"

namespace kernfit::cuda {

struct SourceFile {
  const char* name;
  const char* text;
};

struct Program {
  // The few generated lines that instantiate the kernels.
  std::string source;
  // What those lines may include.
  std::span<const SourceFile> headers;
  // Whether it uses instructions that later generations lack, as those of sm_90a.
  bool is_for_one_generation = false;
};

// The cubin of `program` for a compute capability such as 90, or for one newer than NVRTC, PTX that the driver
// compiles. The cache's key covers every source, the flags and the compiler's version. With KERNFIT_DUMP set to a
// folder, the generated lines and the cubin are also written there.
std::string compile(const Program& program, int capability, const DiskCache& cache);

// The same for `gpu`, through the user's cache.
std::string compile_for(const GpuInfo& gpu, const Program& program);

}  // namespace kernfit::cuda
