// The cost of a curve's samples, and its normal equations.
//
// `Curve` has `total`, which adds up the threads that share it, and `for_each_sample<Tape>`, which gives each sample's
// results. Those are the model and, if the sigmas depend on the parameters, a factor on the sample's weight and its
// logarithm. Tape 0 has them alone, and tape 2 follows each with its slopes.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"
#include "fit/solve/maths/losses.hpp"
#include "fit/solve/maths/normal.hpp"

namespace kernfit::fitting::sampling {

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
    if (loss == Loss::poisson) return batch::poisson_term<true>(model, response, 0);
    if (loss == Loss::binomial) return batch::binomial_term<true>(model, response, weight, 0);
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
    const Value cost = sizes.has_scale
                           ? density.term(results[0], response, weight * results[1]).cost - L::of(2) * results[2]
                           : density.term(results[0], response, weight).cost;
    sum = sum + L::select(is_present, cost, L::of(0));
  });
  return curve.total(sum);
}

// In the free parameters and the shared ones. It leaves the cost alone.
template <class Curve, class Value, int Capacity>
KERNFIT_INLINE void sum_normal(Curve& curve, Sizes sizes, Value delta, const Value* values,
                               batch::Normal<Value, Capacity>& normal) {
  using L = Lanes<Value>;
  const int count = sizes.free + sizes.shared;
  const LossAsDensity<Value> density(sizes.loss, delta);
  normal.with_each(normal, count, [](Value& sum, const Value&) { sum = L::of(0); });
  curve.template for_each_sample<2>(values, [&](const auto& results, Value response, Value weight, auto is_present) {
    const auto add = [&](int first, Value pull, Value curvature) {
      Value slopes[Capacity];
      KERNFIT_EACH(j, count) {
        slopes[j] = L::select(is_present, results[first + j], L::of(0));
        normal.slope[j] = normal.slope[j] + slopes[j] * L::select(is_present, pull, L::of(0));
        const Value weighted = slopes[j] * L::select(is_present, curvature, L::of(0));
        KERNFIT_EACH(k, j + 1) normal.matrix[entry(j, k)] = normal.matrix[entry(j, k)] + weighted * slopes[k];
      }
    };
    const batch::Term<Value> term =
        density.term(results[0], response, sizes.has_scale ? weight * results[1 + count] : weight);
    add(1, term.pull, term.curvature);
    if (sizes.has_scale) add(3 + 2 * count, term.pull * (results[0] - response) - L::of(1), density.scale_information);
  });
  normal.with_each(normal, count, [&](Value& sum, const Value&) { sum = curve.total(sum); });
}

}  // namespace kernfit::fitting::sampling
