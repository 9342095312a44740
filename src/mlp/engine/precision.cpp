#include "mlp/engine/precision.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::mlp {
namespace {

constexpr double largest_input = 2048;
// Errors are stored 64 times too large.
constexpr double largest_target = 256;
// Each sigmoid layer shrinks the deltas about tenfold.
constexpr int most_sigmoid_layers = 3;

// fp16 has 11 bits, and ends at 65,504. A column must leave room for sums, and its range must be neither lost in its
// offset nor swamped by the biases that it is added to.
bool columns_fit(const std::vector<ValueRange>& columns, double largest_allowed) {
  constexpr double least_range = 1.0 / 16;
  return std::ranges::all_of(columns, [&](const ValueRange& column) {
    const auto [least, most] = column;
    const double size = std::max(std::abs(least), std::abs(most));
    return size <= largest_allowed && (least == most || most - least >= least_range * std::max(size, 1.0));
  });
}

}  // namespace

std::string half_precision_risk(const Architecture& net, const ValueRanges& ranges) {
  if (!columns_fit(ranges.inputs, largest_input)) return "fp16 cannot hold the inputs";
  if (!columns_fit(ranges.targets, largest_target)) return "fp16 cannot hold the target";
  if (ranges.largest_weight > largest_target) return "fp16 cannot hold the rows' weights";
  const bool is_deep = net.activation == Activation::sigmoid && net.layers() - 1 > most_sigmoid_layers;
  return is_deep ? "the gradients of a deep sigmoid net are too small for fp16" : "";
}

}  // namespace kernfit::mlp
