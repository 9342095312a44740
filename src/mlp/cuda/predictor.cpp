// Prediction on the GPU, in full precision.
#include "mlp/cuda/resident_net.hpp"

namespace kernfit::mlp {
namespace {

template <class Real>
class CudaPredictor final : public Predictor<Real> {
 public:
  CudaPredictor(const Architecture& net, const Weights& weights, const GpuInfo& gpu, const gpu::Plan& plan)
      : inputs_per_row_(net.inputs()),
        outputs_per_row_(net.outputs()),
        net_(net, weights, gpu, plan, cuda::compile_for(gpu, gpu::support_program(net, plan))) {}

  std::vector<Real> logits(const Samples<Real>& samples) override {
    std::vector<Real> logits(samples.rows * outputs_per_row_);
    const cuda::Stream& stream = net_.stream();
    if (samples.rows > capacity_) {
      inputs_ = stream.allocate(net_.operand_bytes(samples.rows, inputs_per_row_));
      logits_ = stream.allocate(logits.size() * sizeof(Real));
      capacity_ = samples.rows;
    }
    net_.upload_rows(samples.inputs, inputs_per_row_, inputs_.get());
    net_.logits(inputs_.get(), samples.rows, cuda::as<Real>(logits_));
    stream.copy(logits.data(), logits_.get(), logits.size() * sizeof(Real));
    stream.wait();
    return logits;
  }

 private:
  int inputs_per_row_;
  int outputs_per_row_;
  gpu::ResidentNet<Real> net_;
  std::size_t capacity_ = 0;
  cuda::Memory inputs_;
  cuda::Memory logits_;
};

}  // namespace

template <class Real>
std::unique_ptr<Predictor<Real>> make_gpu_predictor(const Architecture& net, const Weights& weights,
                                                    const GpuInfo& gpu) {
  const gpu::Plan plan{.capability = gpu.compute_capability, .real_bytes = sizeof(Real), .operand_bytes = sizeof(Real)};
  return std::make_unique<CudaPredictor<Real>>(net, weights, gpu, plan);
}

template std::unique_ptr<Predictor<float>> make_gpu_predictor(const Architecture&, const Weights&, const GpuInfo&);
template std::unique_ptr<Predictor<double>> make_gpu_predictor(const Architecture&, const Weights&, const GpuInfo&);

}  // namespace kernfit::mlp
