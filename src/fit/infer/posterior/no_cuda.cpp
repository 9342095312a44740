// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "fit/infer/posterior/backend.hpp"

namespace kernfit::fitting::sampling {

template <class Real>
std::unique_ptr<Backend<Real>> make_gpu_backend(const Target&, u64, batch::Sigmas, const Device&, bool) {
  throw DeviceError("this kernfit was built without CUDA.");
}

template std::unique_ptr<Backend<float>> make_gpu_backend(const Target&, u64, batch::Sigmas, const Device&, bool);
template std::unique_ptr<Backend<double>> make_gpu_backend(const Target&, u64, batch::Sigmas, const Device&, bool);

}  // namespace kernfit::fitting::sampling
