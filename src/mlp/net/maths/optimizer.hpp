// The optimisers' update rules, in the forms that scikit-learn uses.
#pragma once

#include "mlp/net/maths/activations.hpp"
#include "mlp/net/maths/steps.hpp"

namespace kernfit::mlp {

// AdamW is `adam` with a weight decay.
enum class Rule { sgd, momentum, nesterov, adam };

// How many numbers the rule keeps for each weight, beside the weight.
KERNFIT_INLINE constexpr int moment_count(Rule rule) { return rule == Rule::sgd ? 0 : rule == Rule::adam ? 2 : 1; }

// The two numbers that change from step to step.
template <class Real>
struct alignas(2 * sizeof(Real)) StepScale {
  // The rate, with Adam's bias correction.
  Real step_size;
  Real per_row;
};

KERNFIT_INLINE double bias_correction(double decay, u64 steps) {
  const bool negligible = static_cast<double>(steps) * (1 - decay) > 40;
  return negligible ? 1 : 1 - ::pow(decay, static_cast<double>(steps));
}

// `batch` counts within the step range.
template <class Real>
KERNFIT_INLINE StepScale<Real> step_scale(Rule rule, const RunSettings& run, const StepRange& range, u32 batch) {
  double size = range.rate;
  if (rule == Rule::adam) {
    const u64 steps = run.earlier_steps + range.first_step(run) + batch + 1;
    size *= ::sqrt(bias_correction(run.square_momentum, steps)) / bias_correction(run.momentum, steps);
  }
  if (range.divisors != nullptr) return {static_cast<Real>(size), static_cast<Real>(1 / range.divisors[batch])};
  return {static_cast<Real>(size), Real(1) / static_cast<Real>(run.rows_in_batch(range.first_batch + batch))};
}

// For `RunSettings::reports_objective`. It is linear, so threads may each pass their part of the two sums.
template <class Real>
KERNFIT_INLINE Real step_objective(const RunSettings& run, u32 batch_in_epoch, StepScale<Real> scale, Real loss,
                                   Real squared_weights) {
  const Real penalty = static_cast<Real>(run.reported_l2) / 2 * squared_weights;
  return (loss + penalty) * scale.per_row * static_cast<Real>(run.rows_in_batch(batch_in_epoch));
}

// The numbers that stay the same through a step range, rounded once so that no step computes in f64.
template <class Real>
struct UpdateConstants {
  Real momentum;
  Real momentum_rest;
  Real square_momentum;
  Real square_momentum_rest;
  Real l2;
  Real shrink;
  Real epsilon;
};

template <class Real>
KERNFIT_INLINE UpdateConstants<Real> update_constants(const RunSettings& run, double rate) {
  return {Real(run.momentum), Real(1 - run.momentum),        Real(run.square_momentum), Real(1 - run.square_momentum),
          Real(run.l2),       Real(run.weight_decay * rate), Real(run.epsilon)};
}

template <class Value>
class Updater {
  using M = Math<Value>;

 public:
  template <class Real>
  KERNFIT_INLINE explicit Updater(const UpdateConstants<Real>& constants)
      : momentum_(constants.momentum),
        momentum_rest_(constants.momentum_rest),
        square_momentum_(constants.square_momentum),
        square_momentum_rest_(constants.square_momentum_rest),
        l2_(constants.l2),
        shrink_(constants.shrink),
        epsilon_(constants.epsilon) {}

  template <class Real>
  KERNFIT_INLINE void begin_step(StepScale<Real> scale) {
    step_size_ = Value(scale.step_size);
    per_row_ = Value(scale.per_row);
  }

  // `sum` is the gradient summed over the batch. Biases are not `penalised`. Moments the rule lacks are not touched.
  KERNFIT_INLINE void update(Rule rule, bool penalised, Value sum, Value& weight, Value& first, Value& second) const {
    if (penalised) sum = sum + l2_ * weight;
    if (rule == Rule::sgd) {
      weight = weight - step_size_ * per_row_ * sum;
    } else if (rule == Rule::adam) {
      const Value gradient = per_row_ * sum;
      first = momentum_ * first + momentum_rest_ * gradient;
      second = square_momentum_ * second + square_momentum_rest_ * gradient * gradient;
      if (penalised) weight = weight - shrink_ * weight;
      weight = weight - M::divide(step_size_ * first, M::sqrt(second) + epsilon_);
    } else {
      const Value descent = step_size_ * per_row_ * sum;
      first = momentum_ * first - descent;
      weight = weight + (rule == Rule::nesterov ? momentum_ * first - descent : first);
    }
  }

 private:
  Value momentum_;
  Value momentum_rest_;
  Value square_momentum_;
  Value square_momentum_rest_;
  Value l2_;
  Value shrink_;
  Value epsilon_;
  Value step_size_ = M::of(0);
  Value per_row_ = M::of(0);
};

}  // namespace kernfit::mlp
