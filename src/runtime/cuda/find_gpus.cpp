#include <algorithm>
#include <cstdlib>

#include "core/format.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/devices.hpp"

namespace kernfit {
namespace {

std::string why_no_gpu(cudaError_t status) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return "no NVIDIA driver is installed.";
  if (status == cudaErrorInsufficientDriver) {
    return formatted("the NVIDIA driver supports CUDA {}.{}, and this kernfit needs CUDA {}.", driver / 1000,
                     driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (status != cudaErrorNoDevice) return formatted("CUDA did not start: {}.", cudaGetErrorString(status));
  return std::getenv("CUDA_VISIBLE_DEVICES") != nullptr ? "CUDA_VISIBLE_DEVICES names no GPU of this machine."
                                                        : "the NVIDIA driver finds no GPU.";
}

GpuInfo describe(int index) {
  cudaDeviceProp card{};
  cuda::check(cudaGetDeviceProperties(&card, index), "describe itself");
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    cuda::check(cudaDeviceGetAttribute(&value, which, index), "describe itself");
    return value;
  };
  return {.index = index,
          .name = card.name,
          .compute_capability = 10 * card.major + card.minor,
          .memory = card.totalGlobalMem,
          .multiprocessors = card.multiProcessorCount,
          .shared_memory_per_block = card.sharedMemPerBlockOptin,
          .shared_memory_per_multiprocessor = card.sharedMemPerMultiprocessor,
          .constant_memory = card.totalConstMem,
          .registers_per_block = card.regsPerBlock,
          .warp_size = card.warpSize,
          .max_threads_per_block = card.maxThreadsPerBlock,
          .max_threads_per_multiprocessor = card.maxThreadsPerMultiProcessor,
          .max_block_size = std::to_array(card.maxThreadsDim),
          .max_grid_size = std::to_array(card.maxGridSize),
          .clock_mhz = attribute(cudaDevAttrClockRate) / 1000,
          .has_clusters = card.clusterLaunch != 0,
          .f32_to_f64_ratio = std::max(attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio), 1),
          .has_memory_pools = card.memoryPoolsSupported != 0};
}

std::vector<GpuInfo> describe_all() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) throw DeviceError(why_no_gpu(status));
  std::vector<GpuInfo> gpus(count);
  for (int index = 0; index < count; ++index) gpus[index] = describe(index);
  return gpus;
}

}  // namespace

std::vector<GpuInfo> find_gpus() {
  static const std::vector<GpuInfo> gpus = describe_all();
  return gpus;
}

}  // namespace kernfit
