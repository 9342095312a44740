// Losses, as functions of the last layer's sums ("logits"). A row's loss is the sum over its outputs.
#pragma once

#include "mlp/net/maths/activations.hpp"

namespace kernfit::mlp {

// A loss together with the link from logits to predictions. The first three use the output activation as their link.
enum class Objective { squared, absolute, huber, poisson, logistic, softmax };

// The numbers that follow a row's inputs: a target for each output (softmax: one class number), then the row's weight.
KERNFIT_INLINE constexpr int label_count(Objective objective, int outputs) {
  return (objective == Objective::softmax ? 1 : outputs) + 1;
}

// The loss of one output and its derivative by the logit. Softmax couples the outputs, so each back end has its own.
template <class Value>
KERNFIT_INLINE Sloped<Value> output_loss(Objective objective, Activation link, Value logit, Value target) {
  using M = Math<Value>;
  const Value zero = M::of(0);
  const Value half = M::of(0.5);
  const Value one = M::of(1);
  if (objective == Objective::poisson) {
    // Half the deviance, which unlike the likelihood is never negative.
    const Value mean = M::exp(logit);
    return {mean - target + target * (M::log(M::select(target > zero, target, one)) - logit), mean - target};
  }
  if (objective == Objective::logistic) {
    return {M::ramp(logit) - logit * target + M::log1p(M::exp(-M::abs(logit))), sigmoid(logit) - target};
  }
  const Sloped<Value> prediction = activate(link, logit);
  const Value error = prediction.value - target;
  if (objective == Objective::squared) return {half * error * error, error * prediction.slope};
  const Value size = M::abs(error);
  const Value sign = M::select(error > zero, one, M::select(error < zero, -one, zero));
  if (objective == Objective::absolute) return {size, sign * prediction.slope};
  return {M::select(size < one, half * error * error, size - half),
          M::select(size < one, error, sign) * prediction.slope};
}

}  // namespace kernfit::mlp
