#include "mlp/model/predictions.hpp"

#include <algorithm>
#include <numeric>

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

void link_row(const Architecture& net, const InputTransform& transform, std::span<const double> logits,
              std::span<double> predictions) {
  if (net.objective == Objective::logistic) {
    predictions[0] = sigmoid(-logits[0]);
    predictions[1] = sigmoid(logits[0]);
  } else if (net.objective == Objective::softmax) {
    softmax(logits, predictions);
  } else {
    for (std::size_t index = 0; index < logits.size(); ++index) {
      const double logit = logits[index];
      predictions[index] = transform.targets[index].undo(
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

int Predictions::likeliest_class(std::size_t index) const {
  const std::span<const double> shares = row(index);
  return static_cast<int>(std::ranges::max_element(shares) - shares.begin());
}

void Predictions::append(const Predictions& more) {
  columns = more.columns;
  values.insert(values.end(), more.values.begin(), more.values.end());
  spreads.insert(spreads.end(), more.spreads.begin(), more.spreads.end());
}

Predictions link_logits(const Architecture& net, const InputTransform& transform, std::span<const double> logits) {
  const std::size_t width = net.outputs();
  const std::size_t rows = logits.size() / width;
  Predictions predictions{net.objective == Objective::logistic ? 2 : width};
  predictions.values.resize(rows * predictions.columns);
  for (std::size_t row = 0; row < rows; ++row) {
    link_row(net, transform, logits.subspan(row * width, width),
             std::span(predictions.values).subspan(row * predictions.columns, predictions.columns));
  }
  return predictions;
}

}  // namespace kernfit::mlp
