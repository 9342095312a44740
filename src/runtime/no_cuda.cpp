// Stands in for cuda/ in a build without CUDA.
#include "runtime/devices.hpp"

namespace kernfit {

std::vector<GpuInfo> find_gpus() {
  throw DeviceError("this kernfit was built without CUDA (building with it needs toolkit 12.8 or later).");
}

}  // namespace kernfit
