#include "mlp/engine/precision.hpp"

#include <algorithm>
#include <cmath>

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

constexpr double largest_input = 2048;
// Errors are stored 64 times too large.
constexpr double largest_target = 256;

// fp16 has 11 bits, and ends at 65,504. A column must leave room for sums, and its range must be neither lost in its
// offset nor swamped by the biases that it is added to.
bool fits(double least, double most, double largest_allowed) {
  constexpr double least_range = 1.0 / 16;
  const double size = std::max(std::abs(least), std::abs(most));
  return size <= largest_allowed && (least == most || most - least >= least_range * std::max(size, 1.0));
}

bool columns_fit(std::span<const float> rows, std::size_t width, double largest_allowed) {
  std::vector<float> least(width, INFINITY);
  std::vector<float> most(width, -INFINITY);
  for (std::size_t first = 0; first < rows.size(); first += width) {
    for (std::size_t column = 0; column < width; ++column) {
      least[column] = std::min(least[column], rows[first + column]);
      most[column] = std::max(most[column], rows[first + column]);
    }
  }
  return std::ranges::equal(least, most, [&](double low, double high) { return fits(low, high, largest_allowed); });
}

}  // namespace

bool suits_half_precision(const Architecture& net, std::span<const float> inputs, std::span<const float> labels) {
  // The labels end with the rows' weights, which matter only by their size.
  std::vector<float> targets(labels.begin(), labels.end());
  const bool has_numbers = net.objective != Objective::softmax;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    const bool is_weight = (at + 1) % net.labels() == 0;
    if (is_weight ? targets[at] <= largest_target : !has_numbers) targets[at] = 0;
  }
  return half_precision_risk(net).empty() && columns_fit(inputs, net.inputs(), largest_input) &&
         columns_fit(targets, net.labels(), largest_target);
}

std::string half_precision_risk(const Problem& problem, const InputTransform& transform) {
  for (const auto& [column, rule] : transform.inputs) {
    const Feature& feature = problem.encoding().features[column];
    if (feature.is_categorical()) continue;
    const auto& [storage, least, most] = feature.numbers;
    if (!fits(make_input(rule, storage.apply(least)), make_input(rule, storage.apply(most)), largest_input)) {
      return "fp16 cannot hold the inputs";
    }
  }
  for (std::size_t target = 0; target < transform.targets.size(); ++target) {
    const NumberColumn& range = problem.target_numbers()[target];
    if (!fits(transform.targets[target].apply(range.least), transform.targets[target].apply(range.most),
              largest_target)) {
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
