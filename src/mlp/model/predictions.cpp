#include "mlp/model/predictions.hpp"

#include <algorithm>

#include "mlp/net/link.hpp"

namespace kernfit::mlp {

int Predictions::likeliest_class(std::size_t index) const {
  const std::span<const double> shares = row(index);
  return static_cast<int>(std::ranges::max_element(shares) - shares.begin());
}

void Predictions::append(const Predictions& more) {
  columns = more.columns;
  values.insert(values.end(), more.values.begin(), more.values.end());
  spreads.insert(spreads.end(), more.spreads.begin(), more.spreads.end());
}

void Predictions::add(const Predictions& other, double factor) {
  columns = other.columns;
  values.resize(other.values.size());
  for (std::size_t at = 0; at < values.size(); ++at) values[at] += factor * other.values[at];
}

Predictions link_logits(const Architecture& net, const InputTransform& transform, std::span<const double> logits) {
  const bool has_two_classes = net.objective == Objective::logistic;
  // The first class has the opposite log-odds. Taking its probability from 1 would lose a small one's digits.
  std::vector<double> both;
  for (const double logit : has_two_classes ? logits : logits.first(0)) both.insert(both.end(), {-logit, logit});
  if (has_two_classes) logits = both;
  Predictions predictions{has_two_classes ? 2U : net.outputs(), std::vector<double>(logits.size())};
  link_rows(net, logits, predictions.values.data());
  for (std::size_t target = 0; target < transform.targets.size(); ++target) {
    for (std::size_t at = target; at < logits.size(); at += predictions.columns)
      predictions.values[at] = transform.targets[target].undo(predictions.values[at]);
  }
  return predictions;
}

}  // namespace kernfit::mlp
