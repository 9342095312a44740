#include "mlp/outputs.hpp"

#include <algorithm>
#include <numeric>

#include "mlp/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

void link_row(const Architecture& net, const Coding& coding, std::span<const double> logits,
              std::span<double> outputs) {
  if (net.objective == Objective::logistic) {
    outputs[0] = sigmoid(-logits[0]);
    outputs[1] = sigmoid(logits[0]);
  } else if (net.objective == Objective::softmax) {
    softmax(logits, outputs);
  } else {
    for (std::size_t index = 0; index < logits.size(); ++index) {
      const double logit = logits[index];
      outputs[index] = coding.targets[index].undo(
          net.objective == Objective::poisson ? std::exp(logit) : activate(net.output_activation, logit).value);
    }
  }
}

}  // namespace

void softmax(std::span<const double> logits, std::span<double> shares) {
  const double highest = std::ranges::max(logits);
  std::ranges::transform(logits, shares.begin(), [&](double logit) { return std::exp(logit - highest); });
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
}

int Outputs::likeliest_class(std::size_t index) const {
  const std::span<const double> shares = row(index);
  return static_cast<int>(std::ranges::max_element(shares) - shares.begin());
}

void Outputs::append(const Outputs& more) {
  columns = more.columns;
  values.insert(values.end(), more.values.begin(), more.values.end());
  spreads.insert(spreads.end(), more.spreads.begin(), more.spreads.end());
}

Outputs link_logits(const Architecture& net, const Coding& coding, std::span<const double> logits) {
  const std::size_t width = net.outputs();
  const std::size_t rows = logits.size() / width;
  Outputs outputs{net.objective == Objective::logistic ? 2 : width};
  outputs.values.resize(rows * outputs.columns);
  for (std::size_t row = 0; row < rows; ++row) {
    link_row(net, coding, logits.subspan(row * width, width),
             std::span(outputs.values).subspan(row * outputs.columns, outputs.columns));
  }
  return outputs;
}

}  // namespace kernfit::mlp
