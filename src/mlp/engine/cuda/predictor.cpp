// Prediction on the GPU, in full precision.
#include "mlp/engine/cuda/resident_data.hpp"
#include "mlp/engine/cuda/resident_nets.hpp"

namespace kernfit::mlp {
namespace {

std::vector<const Weights*> weights_of(const std::vector<TrainedNet>& nets) {
  std::vector<const Weights*> weights(nets.size());
  std::ranges::transform(nets, weights.begin(), &TrainedNet::weights);
  return weights;
}

template <class Real>
class CudaPredictor final : public Predictor<Real> {
 public:
  CudaPredictor(const Architecture& shape, const std::vector<TrainedNet>& nets, const GpuInfo& gpu,
                const gpu::Plan& plan)
      : scope_(gpu.index),
        nets_(shape, weights_of(nets), plan, cuda::compile_for(gpu, gpu::support_program(shape, plan))) {
    rules_.reserve(nets.size());
    for (const TrainedNet& net : nets) rules_.push_back(gpu::upload_inputs(nets_.stream(), rounded<Real>(*net.inputs)));
  }

  std::vector<std::vector<double>> logits(const Samples<Real>& samples) override {
    const cuda::Memory copy = samples.borrowed.is_on_gpu ? cuda::Memory() : nets_.stream().upload(samples.features());
    std::vector<typename gpu::ResidentNets<Real>::Request> requests(rules_.size());
    for (std::size_t net = 0; net < requests.size(); ++net) {
      requests[net] = {net,
                       {.samples = copy ? cuda::as<Real>(copy) : samples.borrowed.start,
                        .width = samples.feature_width(),
                        .count = static_cast<u32>(samples.rows),
                        .inputs = cuda::as<ColumnRule<Real>>(rules_[net])}};
    }
    return nets_.logits(requests);
  }

 private:
  cuda::DeviceScope scope_;
  gpu::ResidentNets<Real> nets_;
  std::vector<cuda::Memory> rules_;
};

}  // namespace

template <class Real>
std::unique_ptr<Predictor<Real>> make_gpu_predictor(const Architecture& shape, const std::vector<TrainedNet>& nets,
                                                    const GpuInfo& gpu) {
  return std::make_unique<CudaPredictor<Real>>(shape, nets, gpu,
                                               gpu::evaluation_plan(shape, gpu, sizeof(Real), nets.size()));
}

template std::unique_ptr<Predictor<float>> make_gpu_predictor(const Architecture&, const std::vector<TrainedNet>&,
                                                              const GpuInfo&);
template std::unique_ptr<Predictor<double>> make_gpu_predictor(const Architecture&, const std::vector<TrainedNet>&,
                                                               const GpuInfo&);

}  // namespace kernfit::mlp
