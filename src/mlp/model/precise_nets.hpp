// A model's nets, taken a row at a time with all their sums in f64. The result is as smooth as the nets are, and has
// slopes.
#pragma once

#include "mlp/engine/cpu/kernels.hpp"
#include "mlp/model/ensemble.hpp"

namespace kernfit::mlp {

// Threads may share it.
class PreciseNets {
 public:
  explicit PreciseNets(const ModelData& model);

  Predictions predict(const Samples<double>& samples, bool with_spreads) const;
  // Adds to `slopes`, which has a row for each column of the predictions, and in it a number for each of the sample's.
  void add_slopes(std::span<const double> sample, std::span<double> slopes) const;

 private:
  // For each layer its inputs (the first's less the baseline), then the logits.
  using Values = std::vector<std::vector<double>>;

  // Most of a row's steps stand where they do for a middling row. The first layer starts from that row's sums, and
  // reads only the weights of the inputs that differ.
  struct Baseline {
    std::vector<double> inputs;
    std::vector<double> sums;
  };

  void add_products(std::size_t net, int layer, const std::vector<double>& inputs, std::vector<double>& sums) const;
  // `activation_slopes`, unless it is null, gets those of each hidden layer.
  void forward(std::size_t net, std::span<const double> sample, Values& values, Values* activation_slopes) const;

  const ModelData& model_;
  double total_share_ = 0;
  // Those of a model in f32. At half the size, more of them stay in the cache.
  std::vector<std::vector<float>> narrow_weights_;
  std::vector<Baseline> baselines_;
  cpu::Kernels<float> narrow_kernels_;
  cpu::Kernels<double> wide_kernels_;
};

}  // namespace kernfit::mlp
