// The last descent of one curve of many, with its errors and its status.
#pragma once

#include "fit/solve/maths/descent.hpp"

namespace kernfit::fitting::batch {

template <class Curve>
class Finish {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Solver = Factors<Value, Curve::capacity>;

  static constexpr int most_steps = 200;
  // The part of the cost that may still be there to gain. It is well under a tenth of a standard error.
  static constexpr double tolerance = sizeof(Real) == 4 ? 1e-6 : 1e-13;

 public:
  // `start(j)` gives a parameter's first value, and `mark` holds a Mark.
  template <class Start>
  KERNFIT_INLINE Finish(Curve& curve, const Task<Real>& task, const FinishCall<Real>& call, const Start& start,
                        Value mark)
      : curve_(curve), task_(task), call_(call), census_(curve.census()), descent_(curve, task, census_) {
    const Mask is_masked = mark == L::of(static_cast<int>(Mark::masked));
    const Mask is_bad = census_.bad_samples > L::of(0);
    const Mask is_short = census_.samples < L::of(greater(form().free, 1));
    KERNFIT_EACH(j, form().parameters) descent_.values[j] = start(j);
    const Mask is_wanted = !is_masked && !is_bad && !is_short;
    descent_.run(is_wanted, {call.polishes ? most_steps : 0, L::of(tolerance), infinity<Value>()}, nullptr);
    verdict_ = descent_.verdict;
    set(is_short, Verdict::too_few_samples);
    set(is_bad, Verdict::bad_data);
    set(is_masked, Verdict::masked);
    find_errors();
    const Mask is_cut_off = verdict_ <= code(Verdict::stalled) && is_near_overflow();
    set(is_cut_off && is(Verdict::undetermined), Verdict::stalled);
    defer((is_cut_off && is(Verdict::stalled)) || (verdict_ <= code(Verdict::not_polished) && is_blurred()),
          Verdict::deferred);
    // The search's answer stands if only the last steps or the errors are too fine for f32.
    const Mask is_rough = is(Verdict::undetermined) || is(Verdict::stalled);
    const Mask is_found = call.start_pitch > 0 ? mark == L::of(static_cast<int>(Mark::plain)) : never<Value>();
    defer((is_rough && !is_found) || is(Verdict::not_finite), Verdict::deferred);
    is_empty_ = verdict_ >= code(Verdict::too_few_samples);
    defer(is_rough && is_found, Verdict::unfinished);
    set(mark == L::of(static_cast<int>(Mark::uncertain)) && verdict_ <= code(Verdict::undetermined),
        Verdict::uncertain);
  }

  // `lane_of(value)` picks one curve's number.
  template <class Pick>
  KERNFIT_INLINE void store(const Results<Real>& to, const Pick& lane_of) const {
    const auto shown = [&](Value value) { return lane_of(L::select(is_empty_, nan(), value)); };
    KERNFIT_EACH(j, form().parameters) {
      to.numbers[j * to.pitch] = shown(descent_.values[j]);
      to.numbers[(form().parameters + j) * to.pitch] = shown(j < form().free ? errors_[j] : nan());
    }
    to.numbers[2 * form().parameters * to.pitch] = shown(descent_.now.cost);
    *to.iterations = static_cast<int>(lane_of(descent_.steps));
    *to.verdicts = static_cast<Verdict>(static_cast<int>(lane_of(verdict_)));
  }

 private:
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE static Value code(Verdict which) { return Descent<Curve>::code(which); }
  KERNFIT_INLINE static Value nan() { return infinity<Value>() * L::of(0); }
  KERNFIT_INLINE Mask is(Verdict which) const { return verdict_ == code(which); }
  KERNFIT_INLINE void set(Mask where, Verdict which) { verdict_ = L::select(where, code(which), verdict_); }

  KERNFIT_INLINE Value estimate_scale() {
    const Value freedom = census_.samples - L::of(form().free);
    const Value scatter = form().loss == Loss::poisson ? curve_.pearson_chi_square(descent_.values) : descent_.now.cost;
    return L::select(freedom > L::of(0), scatter / freedom, nan());
  }

  // As for a single fit, an error is worked out as if no bound were there, and counts have none at a bound.
  KERNFIT_INLINE void find_errors() {
    // Beyond this, the ridge would shrink an error by more than a few parts in a hundred.
    constexpr double most_inflation = 0.02 / Solver::ridge;
    const Value scale = call_.knows_scale ? L::of(1) : estimate_scale();
    const Solver solver(descent_.now, form().free, [](int) { return L::of(0); }, [](int) { return never<Value>(); });
    Mask has_gap = never<Value>();
    Mask touches_bound = never<Value>();
    KERNFIT_EACH(j, form().free) {
      const Value variance = solver.variance(j, form().free);
      const Value inflation = variance * descent_.now.matrix[entry(j, j)];
      const Mask is_at_bound =
          descent_.values[j] <= Value(task_.bounds[j].low) || descent_.values[j] >= Value(task_.bounds[j].high);
      const Mask is_known = inflation > L::of(0.5) && inflation < L::of(most_inflation) && is_finite(variance * scale);
      const Mask is_given = is_known && verdict_ < code(Verdict::not_polished) &&
                            !(form().loss == Loss::poisson ? is_at_bound : never<Value>());
      errors_[j] = L::select(is_given, L::sqrt(variance * scale), nan());
      has_gap = has_gap || !is_known;
      touches_bound = touches_bound || is_at_bound;
    }
    set(is(Verdict::converged) && has_gap, Verdict::undetermined);
    set(is(Verdict::converged) && touches_bound, Verdict::at_bound);
  }

  // The squares of the slopes then leave no room to go on.
  KERNFIT_INLINE Mask is_near_overflow() const {
    Mask found = never<Value>();
    KERNFIT_EACH(j, form().free)
    found = found || descent_.now.matrix[entry(j, j)] > L::of(sizeof(Real) == 4 ? 1e32 : 1e290);
    return found;
  }

  // Whether rounding or underflow may have moved the result by a tenth of a standard error.
  KERNFIT_INLINE Mask is_blurred() const {
    const Value blur = descent_.rounding_of_residuals();
    return descent_.now.cost <= L::of(100) * blur * blur * census_.samples + L::of(1e-24);
  }

  // Blank curves are common, and f64 has nothing to add to them.
  KERNFIT_INLINE void defer(Mask where, Verdict how) {
    if (call_.may_defer) set(where && census_.magnitudes > L::of(0), how);
  }

  Curve& curve_;
  const Task<Real>& task_;
  const FinishCall<Real>& call_;
  const Census<Value> census_;
  Descent<Curve> descent_;
  Value errors_[Curve::capacity];
  // A Verdict.
  Value verdict_;
  Mask is_empty_;
};

}  // namespace kernfit::fitting::batch
