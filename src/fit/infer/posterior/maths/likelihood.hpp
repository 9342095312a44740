// The cost of a curve's samples, and its normal equations.
//
// `Curve` has `total`, which adds up the threads that share it, and `for_each_sample<Tape>`, which gives each sample's
// results. The first is the model. For counts its logarithm follows, and then that of any failures. If the sigmas
// depend on the parameters, a factor on the sample's weight follows, and its logarithm. Tape 0 has the results alone,
// and tape 2 follows each with its slopes.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"
#include "fit/solve/maths/losses.hpp"

namespace kernfit::fitting::sampling {

using batch::failures_of;

// For a count above 0, the pull and the curvature are in the mean's logarithm, which holds where the mean underflows.
template <class Value>
KERNFIT_INLINE batch::Term<Value> count_term(Value mean, Value log_mean, Value count) {
  using L = Lanes<Value>;
  // Fisher's curvature is infinite at a mean of 0, but counts of 0 do not hold it nearly so tightly.
  constexpr double least_variance = 1e-3;
  const Value ratio = mean * L::reciprocal(count);
  const auto is_near = ratio > L::of(0.1);
  const Value logarithm = L::log(L::select(is_near, ratio, count));
  const Value half = count * (ratio - L::of(1) - L::select(is_near, logarithm, log_mean - logarithm));
  const batch::Term<Value> none = batch::poisson_term(mean, L::of(0), {L::of(0), false});
  const auto is_seen = count > L::of(0);
  return {L::select(is_seen, half + half, none.cost), L::select(is_seen, mean - count, none.pull),
          L::select(is_seen, L::abs(mean), L::reciprocal(L::abs(mean) + L::of(least_variance)))};
}

// Laplace's density for the absolute loss, and Cauchy's for his. The curvatures are Fisher's, which no residual moves.
template <class Value>
struct LossAsDensity {
  using L = Lanes<Value>;

  KERNFIT_INLINE LossAsDensity(Loss own_loss, Value delta)
      : loss(own_loss),
        corner{loss == Loss::cauchy ? delta : L::of(1e-4), false},
        factor(loss == Loss::cauchy ? L::of(2) / (delta * delta) : L::of(loss == Loss::absolute ? 2 : 1)),
        place_information(loss == Loss::cauchy ? L::of(0.25) * factor : L::of(1)),
        scale_information(L::of(loss == Loss::cauchy     ? 0.5
                                : loss == Loss::absolute ? 1
                                                         : 2)) {}

  KERNFIT_INLINE batch::Term<Value> term(Value model, Value response, Value weight) const {
    if (loss == Loss::squares) return batch::squares_term(model, response, weight);
    const batch::Term<Value> own = batch::robust_term(loss, corner, (model - response) * weight, weight);
    return {factor * own.cost, factor * own.pull, place_information * weight * weight};
  }

  Loss loss;
  batch::Corner<Value> corner;
  Value factor;
  Value place_information;
  Value scale_information;
};

template <class Curve, class Value>
KERNFIT_INLINE Value sum_costs(Curve& curve, Sizes sizes, Value delta, const Value* values) {
  using L = Lanes<Value>;
  const LossAsDensity<Value> density(sizes.loss, delta);
  Value sum = L::of(0);
  curve.template for_each_sample<0>(values, [&](const auto& results, Value response, Value weight, auto is_present) {
    Value cost = is_for_counts(sizes.loss) ? count_term<Value>(results[0], results[1], response).cost
                 : sizes.has_scale
                     ? density.term(results[0], response, weight * results[1]).cost - L::of(2) * results[2]
                     : density.term(results[0], response, weight).cost;
    if (sizes.loss == Loss::binomial)
      cost = cost +
             count_term<Value>(failures_of<Value>(results[0], weight), results[2], failures_of(response, weight)).cost;
    sum = sum + L::select(is_present, cost, L::of(0));
  });
  return curve.total(sum);
}

// In the free parameters and the shared ones.
template <class Curve, class Value, int Capacity>
KERNFIT_INLINE void sum_normal(Curve& curve, Sizes sizes, Value delta, const Value* values,
                               Linearization<Value, Capacity>& normal) {
  using L = Lanes<Value>;
  // Far enough above underflow for the draws around a mode to stay clear of it.
  constexpr double least_mean = sizeof(typename L::Real) == 4 ? 1e-25 : 1e-220;
  constexpr double least_difference = 1e-3;
  Value underflows = L::of(0);
  const int count = sizes.free + sizes.shared;
  const LossAsDensity<Value> density(sizes.loss, delta);
  normal.with_each(normal, count, [](Value& sum, const Value&) { sum = L::of(0); });
  curve.template for_each_sample<2>(values, [&](const auto& results, Value response, Value weight, auto is_present) {
    const auto slopes_of = [&](int result) {
      return [&, result](int j) -> Value { return results[result * (1 + count) + 1 + j]; };
    };
    const auto add = [&](const auto& slope, Value pull, Value curvature) {
      Value slopes[Capacity];
      KERNFIT_EACH(j, count) {
        slopes[j] = L::select(is_present, slope(j), L::of(0));
        normal.slope[j] = normal.slope[j] + slopes[j] * L::select(is_present, pull, L::of(0));
        const Value weighted = slopes[j] * L::select(is_present, curvature, L::of(0));
        KERNFIT_EACH(k, j + 1) normal.matrix[entry(j, k)] = normal.matrix[entry(j, k)] + weighted * slopes[k];
      }
    };
    const auto add_count = [&](int result, Value sign, Value mean, Value seen) {
      const batch::Term<Value> term = count_term<Value>(mean, results[result * (1 + count)], seen);
      if (sizes.may_underflow) {
        const Value least = L::log(L::of(sizes.may_cancel[result - 1] ? least_difference : least_mean));
        const auto is_faint = is_present && seen > L::of(0) && !(results[result * (1 + count)] > least);
        underflows = underflows + L::select(is_faint, L::of(1), L::of(0));
      }
      add([&](int j) { return L::select(seen > L::of(0), slopes_of(result)(j), sign * slopes_of(0)(j)); }, term.pull,
          term.curvature);
    };
    if (sizes.loss == Loss::binomial)
      add_count(2, L::of(-1), failures_of<Value>(results[0], weight), failures_of(response, weight));
    if (is_for_counts(sizes.loss)) return add_count(1, L::of(1), results[0], response);
    const batch::Term<Value> term =
        density.term(results[0], response, sizes.has_scale ? weight * results[1 + count] : weight);
    add(slopes_of(0), term.pull, term.curvature);
    if (sizes.has_scale) add(slopes_of(2), term.pull * (results[0] - response) - L::of(1), density.scale_information);
  });
  normal.with_each(normal, count, [&](Value& sum, const Value&) { sum = curve.total(sum); });
  if (sizes.may_underflow) normal.underflows = curve.total(underflows);
}

}  // namespace kernfit::fitting::sampling
