// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "kernfit/error.hpp"
#include "mlp/engine.hpp"

namespace kernfit::mlp {

template <class Real>
GpuEngine make_gpu_engine(const Job<Real>&, const GpuInfo&, bool) {
  throw DeviceError("this kernfit was built without CUDA.");
}

template <class Real>
std::unique_ptr<Predictor<Real>> make_gpu_predictor(const Architecture&, const Weights&, const GpuInfo&) {
  throw DeviceError("this kernfit was built without CUDA.");
}

template GpuEngine make_gpu_engine(const Job<float>&, const GpuInfo&, bool);
template GpuEngine make_gpu_engine(const Job<double>&, const GpuInfo&, bool);
template std::unique_ptr<Predictor<float>> make_gpu_predictor(const Architecture&, const Weights&, const GpuInfo&);
template std::unique_ptr<Predictor<double>> make_gpu_predictor(const Architecture&, const Weights&, const GpuInfo&);

}  // namespace kernfit::mlp
