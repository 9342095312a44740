// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "kernfit/error.hpp"
#include "mlp/engine/gpu_predictor.hpp"

namespace kernfit::mlp {

template <class Real>
std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<Real>>&, const GpuInfo&) {
  throw DeviceError("this kernfit was built without CUDA.");
}

std::unique_ptr<GpuPredictor> make_gpu_predictor(const PredictionJob&, const Device&, void*) {
  throw DeviceError("this kernfit was built without CUDA.");
}

template std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<float>>&, const GpuInfo&);
template std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<double>>&, const GpuInfo&);

}  // namespace kernfit::mlp
