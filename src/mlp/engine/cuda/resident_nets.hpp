// The weights of some nets of one shape on a GPU, with the means to evaluate them.
#pragma once

#include <span>

#include "mlp/engine/cuda/programs.hpp"

namespace kernfit::mlp::gpu {

// An array with an equal share for each net. It starts as zeros.
template <class T>
class PerNet {
 public:
  PerNet() = default;
  PerNet(const cuda::Stream& stream, std::size_t nets, std::size_t count)
      : stride_(round_up(count * sizeof(T), alignment)), memory_(stream.allocate(nets * stride_)) {}

  T* operator[](std::size_t net) const { return reinterpret_cast<T*>(cuda::as<char>(memory_) + net * stride_); }

 private:
  static constexpr std::size_t alignment = 256;
  std::size_t stride_ = 0;
  cuda::Memory memory_;
};

// Adds up what the blocks of each net have left.
std::vector<double> sums_of_runs(const double* parts, std::size_t runs, std::size_t length);

// Nets go by their place here. The GPU must be current for every call.
template <class Real>
class ResidentNets {
 public:
  struct Request {
    std::size_t net;
    RowSource<Real> source;
  };

  // `support_cubin` is `support_program(shape, plan)`, compiled.
  ResidentNets(const Architecture& shape, const std::vector<const Weights*>& weights, const Plan& plan,
               const std::string& support_cubin);

  const cuda::Stream& stream() const { return stream_; }
  // The length of an array that follows `Layout`.
  std::size_t count() const { return Layout{shape_.sizes.data(), shape_.layers()}.count(); }
  std::size_t operand_bytes(std::size_t rows, int columns) const { return rows * padded(columns) * operand_bytes_; }
  Real* weights(std::size_t net) const { return weights_[net]; }
  void* operands(std::size_t net) const;
  // From and to an array that follows `Layout`.
  Weights download(const Real* from) const;
  void upload(Real* to, const Weights& values) const;

  // For `copy`: makes an array that follows `Layout` the net's weights.
  CopyArguments<Real> setting(std::size_t net, const Real* from) const;
  void copy(const std::vector<CopyArguments<Real>>& copies);
  // Loads the rows of a step range for each net, then runs `train` on them.
  void load_and_train(cuda::Kernel train, const LayerTable& layers, const std::vector<TrainArguments<Real>>& nets);

  // In two halves, so that nets of other shapes can be started in between.
  void start_losses(std::span<const Request> requests);
  std::vector<double> await_losses(std::size_t requests) const;
  std::vector<std::vector<double>> logits(std::span<const Request> requests);

 private:
  template <class Arguments>
  const Arguments* send(const std::vector<Arguments>& nets);
  template <class Finish>
  void evaluate(std::span<const Request> requests, const Finish& finish);

  Architecture shape_;
  LayerTable layers_;
  int operand_bytes_;
  int most_evaluators_;
  cuda::Stream stream_;
  cuda::Module module_;
  cuda::Kernel copy_;
  cuda::Kernel load_;
  cuda::Kernel evaluate_;
  cuda::Memory arguments_;
  cuda::Memory outbox_;
  std::size_t outbox_bytes_ = 0;
  std::size_t outbox_used_ = 0;
  cuda::Memory losses_;
  PerNet<Real> weights_;
  PerNet<char> half_weights_;
  PerNet<char> inputs_;
  PerNet<Real> labels_;
  PerNet<char> values_;
  PerNet<Real> logits_;
};

}  // namespace kernfit::mlp::gpu
