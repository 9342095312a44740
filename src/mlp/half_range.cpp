#include "mlp/half_range.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernfit::mlp {
namespace {

// fp16 has 11 bits, and ends at 65,504. A column must leave room for sums, and its range must be neither lost in its
// offset nor swamped by the biases that it is added to.
bool columns_fit(const std::vector<float>& numbers, std::size_t stride, std::size_t columns, float largest_allowed) {
  constexpr float least_range = 1.0F / 16;
  std::vector<float> least(columns, std::numeric_limits<float>::max());
  std::vector<float> most(columns, std::numeric_limits<float>::lowest());
  for (std::size_t row = 0; row < numbers.size(); row += stride) {
    for (std::size_t column = 0; column < columns; ++column) {
      least[column] = std::min(least[column], numbers[row + column]);
      most[column] = std::max(most[column], numbers[row + column]);
    }
  }
  for (std::size_t column = 0; column < columns; ++column) {
    const float size = std::max(std::abs(least[column]), std::abs(most[column]));
    const float range = most[column] - least[column];
    if (size > largest_allowed || (range > 0 && range < least_range * std::max(size, 1.0F))) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> half_precision_risk(const Architecture& net, const Samples<float>& samples) {
  constexpr float largest_input = 2048;
  // Errors are stored 64 times too large.
  constexpr float largest_target = 256;
  // Each sigmoid layer shrinks the deltas about tenfold.
  constexpr int most_sigmoid_layers = 3;
  if (!columns_fit(samples.inputs, net.inputs(), net.inputs(), largest_input)) return "fp16 cannot hold the inputs";
  if (net.objective != Objective::softmax &&
      !columns_fit(samples.answers, net.answers(), net.outputs(), largest_target)) {
    return "fp16 cannot hold the target";
  }
  if (net.activation == Activation::sigmoid && net.layers() - 1 > most_sigmoid_layers) {
    return "the gradients of a deep sigmoid net are too small for fp16";
  }
  return std::nullopt;
}

}  // namespace kernfit::mlp
