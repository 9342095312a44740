// A net's weights on a GPU, with the means to bring rows there and evaluate them. Training and prediction build on it.
#pragma once

#include <span>

#include "mlp/cuda/programs.hpp"

namespace kernfit::mlp::gpu {

template <class Real>
class ResidentNet {
 public:
  // `support_cubin` is `support_program(net, plan)`, compiled.
  ResidentNet(const Architecture& net, const Weights& weights, const GpuInfo& gpu, const Plan& plan,
              const std::string& support_cubin);

  const cuda::Stream& stream() const { return stream_; }
  // The length of an array that follows `Layout`.
  std::size_t count() const { return layout().count(); }
  Real* weights() const { return cuda::as<Real>(weights_); }
  void* operands() const { return half_weights_ ? half_weights_.get() : weights_.get(); }
  // From an array in any memory that follows `Layout`.
  void set_weights(const Real* laid_out) const;
  Weights download_weights() const;

  // Dense rows on the host become padded rows of operands on the GPU.
  cuda::Memory upload_rows(std::span<const Real> numbers, int columns) const;
  void upload_rows(std::span<const Real> numbers, int columns, void* to) const;
  std::size_t operand_bytes(std::size_t rows, int columns) const { return rows * padded(columns) * operand_bytes_; }

  void prepare(const StepPlan<Real>& steps) const;
  // Waits for the result.
  double loss(SamplesPointers<Real> samples, std::size_t rows) const;
  void logits(const void* inputs, std::size_t rows, Real* logits) const;

 private:
  Layout layout() const { return {net_.sizes.data(), net_.layers()}; }
  template <class Visit>
  void for_each_place(const Visit& visit) const;
  void pack(const PackArguments<Real>& arguments) const;
  int evaluate(EvaluateArguments<Real> arguments) const;

  Architecture net_;
  int operand_bytes_;
  cuda::DeviceScope scope_;
  cuda::Stream stream_;
  cuda::Module module_;
  cuda::Kernel pack_;
  cuda::Kernel prepare_;
  cuda::Kernel evaluate_;
  cuda::Memory weights_;
  cuda::Memory half_weights_;
  cuda::Memory staging_;
  cuda::Memory values_;
  cuda::Memory logits_;
  cuda::Memory losses_;
};

}  // namespace kernfit::mlp::gpu
