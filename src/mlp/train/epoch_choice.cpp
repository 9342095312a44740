#include "mlp/train/epoch_choice.hpp"

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {

EpochChoice::EpochChoice(const Targets& targets, const Fold& fold, const Architecture& net)
    : targets_(&targets), fold_(&fold), net_(&net) {
  for (const u32 row : fold.rows[Part::scored])
    weights_.push_back(std::ranges::binary_search(fold.rows[Part::validation], row) ? fold.weight_of(targets, {row})
                                                                                    : 0);
}

double EpochChoice::row_loss(const double* logits, u32 row) const {
  const std::span own(logits, net_->outputs());
  const std::vector<std::vector<double>>& truths = targets_->values;
  if (net_->objective == Objective::softmax) {
    const double highest = std::ranges::max(own);
    double sum = 0;
    for (const double logit : own) sum += std::exp(logit - highest);
    return std::log(sum) + highest - own[static_cast<std::size_t>(truths[0][row])];
  }
  const std::vector<Scaling>& scalings = fold_->transform.targets;
  double loss = 0;
  for (std::size_t output = 0; output < own.size(); ++output) {
    const double truth = scalings.empty() ? truths[0][row] : scalings[output].apply(truths[output][row]);
    loss += output_loss(net_->objective, net_->output_activation, own[output], truth).value;
  }
  return loss;
}

double EpochChoice::record(const std::vector<double>& logits) {
  const RowList& rows = fold_->rows[Part::scored];
  const std::size_t width = net_->outputs();
  const auto half_of = [&](std::size_t i) { return fold_->is_in_second_half[i] ? 1 : 0; };
  std::array<double, 2> losses{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (weights_[i] > 0) losses.at(half_of(i)) += weights_[i] * row_loss(&logits[i * width], rows[i]);
  }
  if (chosen_.empty()) chosen_ = logits;
  for (const int half : {0, 1}) {
    // A tie goes to the later epoch, so a half with no rows picks the last.
    if (!(losses.at(half) <= least_losses_.at(half))) continue;
    least_losses_.at(half) = losses.at(half);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (half_of(i) != half) std::copy_n(&logits[i * width], width, &chosen_[i * width]);
    }
  }
  return losses[0] + losses[1];
}

}  // namespace kernfit::mlp
