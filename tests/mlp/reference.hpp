// Training as the textbook has it: f64, a row at a time, sharing no arithmetic with the kernels. It takes from the
// library only which rows and units a step draws.
#pragma once

#include "mlp/engine/engine.hpp"

namespace kernfit::mlp::reference {

// Rows as a net sees them, dense and row-major.
struct Examples {
  std::size_t rows = 0;
  std::vector<double> inputs;
  std::vector<double> labels;
};

Examples load(const DataView<double>& data, Part part);

std::vector<double> logits(const Architecture& net, const Weights& weights, const Examples& samples);

struct BatchResult {
  // The rows' summed, weighted loss.
  double loss = 0;
  // What a step minimises: the loss and the penalty, for each row.
  double objective = 0;
  Weights gradient;
};

BatchResult batch_gradient(const Method& method, const Weights& weights, const Examples& samples,
                           const std::vector<std::size_t>& rows, u64 step);

// Over all the samples, without dropout.
double total_loss(const Architecture& net, const Weights& weights, const Examples& samples);

class Trainer {
 public:
  Trainer(Method method, const Weights& start, const Examples& samples);

  double train_epoch(u32 epoch, double rate);
  const Weights& weights() const { return weights_; }

 private:
  void update(const Weights& gradient, double rate);

  Method method_;
  const Examples& samples_;
  Weights weights_;
  Weights first_;
  Weights second_;
  u64 steps_ = 0;
};

}  // namespace kernfit::mlp::reference
