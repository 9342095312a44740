// Solving for the linear parameters at given values of the others.
//
// A back end supplies the sums over a curve's samples, as a type with Value, `capacity` (of parameters) and:
//   form()
//   Drawers                           the threads that may call `sum_shapes` with different values, as OneThread
//   census()                          a Census
//   sum_shapes(values, normal)        the normal equations in the `Form::solved` unknowns
//   sum_slopes(values, normal)        the normal equations in all the free parameters
//   is_skipped                        a Mask of the lanes whose sums are not needed, which may then be NaN
//   thrift                            as in a Round
//   steps                             a Value, to which each integration adds its steps
//   corner                            a Corner, which those sums use
// and for the last descent, `derived_capacity` and:
//   sum_all_slopes(values, as_squares, normal)      in the shared parameters too, and perhaps without the loss
//   sum_of(statistic, values, level)
//   for_each_derived(values, visit)                 calls visit(number, value, slopes)
// No lane's result depends on another's: one that has finished only waits.
#pragma once

#include "fit/solve/maths/losses.hpp"
#include "fit/solve/maths/normal.hpp"

namespace kernfit::fitting::batch {

template <class Curve>
class Projection {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Equations = Normal<Value, Curve::capacity>;
  using Solver = Factors<Value, Curve::capacity>;

 public:
  KERNFIT_INLINE Projection(Curve& curve, const Task<Real>& task) : curve_(curve), task_(task) {
    KERNFIT_EACH(j, form().linear) origin_[j] = L::of(0);
  }

  // Fits the baseline alone, and measures from there afterwards. A large baseline then costs no digits.
  KERNFIT_INLINE void centre() {
    if (form().baseline == 0) return;
    Value values[Curve::capacity];
    KERNFIT_EACH(j, form().parameters) values[j] = L::of(j < form().linear ? 0 : 1);
    Equations normal;
    curve_.sum_shapes(values, normal);
    Value step[Curve::capacity];
    Solver(
        normal, form().baseline, [](int) { return L::of(0); }, [](int) { return never<Value>(); })
        .solve(normal.slope, step, form().baseline);
    KERNFIT_EACH(j, form().baseline) origin_[j] = L::select(is_finite(step[j]), step[j], L::of(0));
  }

  // Returns about the cost there.
  KERNFIT_INLINE Value solve(Value* values) {
    KERNFIT_EACH(j, form().linear) values[j] = origin_[j];
    Equations normal;
    curve_.sum_shapes(values, normal);
    Value step[Curve::capacity];
    if (form().scaling != 0) {
      step[0] = at_least(-normal.slope[0] * L::reciprocal(normal.matrix[0]), L::of(1e-30));
      KERNFIT_EACH(j, form().free) {
        if ((form().scaling >> j & 1) != 0) values[j] = clamped(values[j] * step[0], low(j), high(j));
      }
    } else {
      solve_in_box(normal, step);
      KERNFIT_EACH(j, form().linear) values[j] = clamped(origin_[j] + step[j], low(j), high(j));
    }
    // Large terms that cancel make the gain uncertain, and such a point must not win by rounding.
    Value blur = L::of(0);
    KERNFIT_EACH(j, form().solved()) blur = blur + step[j] * step[j] * normal.matrix[entry(j, j)];
    return normal.cost - normal.gain_of(step, form().solved()) + blur * L::of(4 * rounding<Real>);
  }

 private:
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE Value low(int j) const { return Value(task_.bounds[j].low); }
  KERNFIT_INLINE Value high(int j) const { return Value(task_.bounds[j].high); }

  // Those that leave their range stay at its end, and the rest are solved for again.
  KERNFIT_INLINE void solve_in_box(const Equations& normal, Value* step) const {
    const int count = form().linear;
    Mask is_held[Curve::capacity];
    KERNFIT_EACH(j, count) {
      is_held[j] = never<Value>();
      step[j] = L::of(0);
    }
    Mask is_open = !never<Value>();
    for (int pass = 0; pass < lesser(count, 4) && L::any(is_open); ++pass) {
      Value slope[Curve::capacity];
      KERNFIT_EACH(j, count) {
        slope[j] = normal.slope[j];
        KERNFIT_EACH(k, count) slope[j] = slope[j] + normal.matrix[entry(greater(j, k), lesser(j, k))] * step[k];
      }
      Value change[Curve::capacity];
      Solver(
          normal, count, [](int) { return L::of(0); }, [&](int j) { return is_held[j]; })
          .solve(slope, change, count);
      Mask has_left = never<Value>();
      KERNFIT_EACH(j, count) {
        const Value wanted = step[j] + change[j];
        const Mask is_outside = wanted < low(j) - origin_[j] || wanted > high(j) - origin_[j];
        step[j] = L::select(is_open, clamped(wanted, low(j) - origin_[j], high(j) - origin_[j]), step[j]);
        is_held[j] = is_held[j] || is_outside;
        has_left = has_left || is_outside;
      }
      is_open = is_open && has_left;
    }
  }

  Curve& curve_;
  const Task<Real>& task_;
  Value origin_[Curve::capacity];
};

}  // namespace kernfit::fitting::batch
