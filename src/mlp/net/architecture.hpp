// A net and the numbers it trains on, apart from any table or device.
#pragma once

#include <cstddef>
#include <vector>

#include "mlp/net/maths/limits.hpp"
#include "mlp/net/maths/losses.hpp"

namespace kernfit::mlp {

struct Architecture {
  // Inputs, each hidden layer, outputs.
  std::vector<int> sizes;
  Activation activation = Activation::relu;
  Activation output_activation = Activation::identity;
  Objective objective = Objective::squared;

  bool operator==(const Architecture&) const = default;
  int layers() const { return static_cast<int>(sizes.size()) - 1; }
  int inputs() const { return sizes.front(); }
  int outputs() const { return sizes.back(); }
  int labels() const { return label_count(objective, outputs()); }
  // Where a layer starts in `Weights`; for `layers()`, their number.
  std::size_t offset(int layer) const;
  std::size_t parameters() const { return offset(layers()); }
};

// For each layer, a row-major matrix of (inputs + 1) × outputs whose last row is the biases.
using Weights = std::vector<double>;

// Calls `visit(index, layer, input, output)` for each entry of `Weights`; `input` is the layer's size for a bias.
template <class Visit>
void for_each_parameter(const Architecture& net, const Visit& visit) {
  std::size_t index = 0;
  for (int layer = 0; layer < net.layers(); ++layer) {
    for (int input = 0; input <= net.sizes[layer]; ++input) {
      for (int output = 0; output < net.sizes[layer + 1]; ++output) visit(index++, layer, input, output);
    }
  }
}

// Glorot's uniform start, for weights and biases alike, as in scikit-learn.
Weights initial_weights(const Architecture& net, u64 seed);

}  // namespace kernfit::mlp
