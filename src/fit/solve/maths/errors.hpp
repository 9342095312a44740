// What one curve's normal equations say of its errors, and of the parameters that it shares with other curves.
#pragma once

#include "fit/solve/maths/normal.hpp"

namespace kernfit::fitting::batch {

template <class Curve>
class Errors {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Solver = Factors<Value, Curve::capacity>;

 public:
  // `normal` is in the free parameters, then the shared ones. `is_frozen(j)` gives a Mask.
  template <class Frozen>
  KERNFIT_INLINE Errors(const Curve& curve, Normal<Value, Curve::capacity>& normal, const Frozen& is_frozen)
      : curve_(curve), normal_(normal), solver_(normal, curve.form().free, [](int) { return L::of(0); }, is_frozen) {}

  // Of a value with these slopes, for a scale of 1. NaN if the data does not settle it.
  KERNFIT_INLINE Value variance(const Value* slopes, const Pooled<Real>& pooled) const {
    const Value zero = L::of(0);
    Value step[Curve::capacity];
    Value variance = solver_.solve(slopes, step, form().free);
    // What it would be if no parameter depended on another.
    Value apart = zero;
    KERNFIT_EACH(j, form().free)
    apart =
        apart + L::select(slopes[j] == zero, zero, slopes[j] * slopes[j] * L::reciprocal(normal_.matrix[entry(j, j)]));
    // Its slopes in the shared parameters, when the curve's own follow them.
    Value total[Curve::capacity];
    KERNFIT_EACH(i, form().shared) {
      const Value own = slopes[form().free + i];
      apart = apart + L::select(own == zero, zero, own * own * Value(pooled.variances()[i]));
      total[i] = own + coupling(i, step);
      KERNFIT_EACH(k, i + 1)
      variance = variance + total[i] * Value(pooled.covariance(form())[entry(i, k)]) * total[k] * L::of(k < i ? 2 : 1);
    }
    const auto is_known = variance < apart * L::of(most_inflation<Real>) && is_finite(apart);
    return L::select(is_known, variance, not_a_number<Value>());
  }

  // Leaves the equations in the shared parameters alone, for the free ones following them: the Schur complement.
  KERNFIT_INLINE void eliminate_free() {
    Value step[Curve::capacity];
    normal_.cost = normal_.cost - solver_.solve(normal_.slope, step, form().free);
    KERNFIT_EACH(i, form().shared) normal_.slope[form().free + i] += coupling(i, step);
    KERNFIT_EACH(i, form().shared) {
      solver_.solve(normal_.matrix + entry(form().free + i, 0), step, form().free);
      KERNFIT_EACH(k, i + 1) normal_.matrix[entry(form().free + i, form().free + k)] += coupling(k, step);
    }
  }

 private:
  KERNFIT_INLINE Form form() const { return curve_.form(); }

  KERNFIT_INLINE Value coupling(int shared, const Value* step) const {
    Value sum = L::of(0);
    KERNFIT_EACH(j, form().free) sum = sum + normal_.matrix[entry(form().free + shared, j)] * step[j];
    return sum;
  }

  const Curve& curve_;
  Normal<Value, Curve::capacity>& normal_;
  const Solver solver_;
};

}  // namespace kernfit::fitting::batch
