// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "fit/search/grid/screen/screen.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {

std::unique_ptr<Screen> make_gpu_screen(const Plan&, Precision, const GpuInfo&, u32) {
  throw DeviceError("this kernfit was built without CUDA.");
}

}  // namespace kernfit::fitting
