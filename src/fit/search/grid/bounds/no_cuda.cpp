// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "fit/search/grid/bounds/frontier.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {

std::unique_ptr<Frontier> make_gpu_frontier(const BoundProgram&, const GpuInfo&) {
  throw DeviceError("this kernfit was built without CUDA.");
}

}  // namespace kernfit::fitting
