#include "mlp/half_range.hpp"

#include <algorithm>
#include <cmath>

#include "mlp/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

// fp16 has 11 bits, and ends at 65,504. A column must leave room for sums, and its range must be neither lost in its
// offset nor swamped by the biases that it is added to.
bool fits(double least, double most, double largest_allowed) {
  constexpr double least_range = 1.0 / 16;
  const double size = std::max(std::abs(least), std::abs(most));
  return size <= largest_allowed && (least == most || most - least >= least_range * std::max(size, 1.0));
}

}  // namespace

std::string half_precision_risk(const Problem& problem, const Coding& coding) {
  constexpr double largest_input = 2048;
  // Errors are stored 64 times too large.
  constexpr double largest_target = 256;
  for (const auto& [column, rule] : coding.inputs) {
    const Feature& feature = problem.encoding().features[column];
    if (feature.is_categorical()) continue;
    const auto& [storage, least, most] = feature.numbers;
    if (!fits(make_input(rule, storage.apply(least)), make_input(rule, storage.apply(most)), largest_input)) {
      return "fp16 cannot hold the inputs";
    }
  }
  for (std::size_t target = 0; target < coding.targets.size(); ++target) {
    const NumberColumn& range = problem.target_numbers()[target];
    if (!fits(coding.targets[target].apply(range.least), coding.targets[target].apply(range.most), largest_target)) {
      return "fp16 cannot hold the target";
    }
  }
  return {};
}

std::string half_precision_risk(const Architecture& net) {
  // Each sigmoid layer shrinks the deltas about tenfold.
  constexpr int most_sigmoid_layers = 3;
  const bool is_deep = net.activation == Activation::sigmoid && net.layers() - 1 > most_sigmoid_layers;
  return is_deep ? "the gradients of a deep sigmoid net are too small for fp16" : "";
}

}  // namespace kernfit::mlp
