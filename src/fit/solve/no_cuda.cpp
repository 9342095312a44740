// Stands in for cuda/ in a build without CUDA, where no GPU is ever found to pass here.
#include "fit/solve/engine.hpp"

namespace kernfit::fitting::batch {

template <class Real>
std::unique_ptr<Engine<Real>> make_gpu_engine(const Plan&, Sigmas, const GpuInfo&, int) {
  throw DeviceError("this kernfit was built without CUDA.");
}

template std::unique_ptr<Engine<float>> make_gpu_engine(const Plan&, Sigmas, const GpuInfo&, int);
template std::unique_ptr<Engine<double>> make_gpu_engine(const Plan&, Sigmas, const GpuInfo&, int);

}  // namespace kernfit::fitting::batch
