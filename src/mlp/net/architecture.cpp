#include "mlp/net/architecture.hpp"

#include <cmath>

#include "mlp/net/maths/steps.hpp"

namespace kernfit::mlp {

std::size_t Architecture::offset(int layer) const {
  std::size_t count = 0;
  for (int before = 0; before < layer; ++before) count += (sizes[before] + std::size_t{1}) * sizes[before + 1];
  return count;
}

Weights initial_weights(const Architecture& net, u64 seed) {
  const u64 key = random_key(seed, Draw::initial_weights);
  const double gain = net.activation == Activation::sigmoid ? 2 : 6;
  Weights weights(net.parameters());
  for_each_parameter(net, [&](std::size_t index, int layer, int, int) {
    const double bound = std::sqrt(gain / (net.sizes[layer] + net.sizes[layer + 1]));
    weights[index] = bound * (2 * random_fraction(key, index) - 1);
  });
  return weights;
}

}  // namespace kernfit::mlp
