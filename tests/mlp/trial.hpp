// Seeded random training problems, and the comparison of an engine with the reference.
#pragma once

#include <functional>

#include "mlp/engine.hpp"

namespace kernfit::mlp::testing {

// Shapes are drawn between the two of each pair.
struct ShapeRange {
  std::pair<int, int> hidden_layers;
  std::pair<int, int> inputs;
  std::pair<int, int> width;
  std::pair<int, int> outputs;
  std::pair<int, int> batch;
};

// The trials numbered below this cover every activation, loss and optimiser, with and without dropout.
constexpr int trials_for_coverage = 12;

struct Trial {
  Trial(int number, const ShapeRange& range);

  std::string description() const;

  Method method;
  Weights start;
  Samples<double> samples;
};

template <class Real>
Samples<Real> converted(const Samples<double>& samples) {
  return {
      samples.rows, {samples.inputs.begin(), samples.inputs.end()}, {samples.answers.begin(), samples.answers.end()}};
}

template <class Real>
using EngineMaker = std::function<std::unique_ptr<Engine>(const Job<Real>&)>;

// Trains for two epochs in uneven stretches, and compares the losses and the weights' movement with the reference's.
// `operand_bytes` sets the tolerance. Returns the weights.
template <class Real>
Weights expect_like_reference(const Trial& trial, const EngineMaker<Real>& make, int operand_bytes = sizeof(Real));

template <class Real>
void expect_logits_like_reference(const Trial& trial, Predictor<Real>& predictor);

}  // namespace kernfit::mlp::testing
