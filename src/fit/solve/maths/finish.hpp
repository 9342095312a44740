// The last descent of one curve of many, with its errors and its status.
#pragma once

#include "fit/solve/maths/descent.hpp"
#include "fit/solve/maths/errors.hpp"
#include "fit/solve/maths/scatter.hpp"

namespace kernfit::fitting::batch {

template <class Curve>
class Finish {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;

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
    descend(!is_masked && !is_bad && !is_short);
    set(is_short, Verdict::too_few_samples);
    set(is_bad, Verdict::bad_data);
    set(is_masked, Verdict::masked);
    find_errors();
    const Mask is_cut_off = verdict_ <= code(Verdict::stalled) && is_near_overflow();
    set(is_cut_off && is(Verdict::undetermined), Verdict::stalled);
    defer((is_cut_off && is(Verdict::stalled)) || (verdict_ <= code(Verdict::not_polished) && is_blurred()),
          Verdict::deferred);
    const Mask is_faint = is_for_counts(form().loss) && !is_pooling() ? near_zero_ > L::of(0) : never<Value>();
    // The search's answer stands if only the last steps or the errors are too fine for f32.
    const Mask is_rough = is(Verdict::undetermined) || is(Verdict::stalled) ||
                          (verdict_ < code(Verdict::stalled) && (is_near_edge_ || is_faint));
    const Mask is_found = call.start_pitch > 0 ? mark == L::of(static_cast<int>(Mark::plain)) : never<Value>();
    defer((is_rough && !is_found) || is(Verdict::not_finite), Verdict::deferred);
    is_empty_ = verdict_ >= code(Verdict::too_few_samples);
    defer(is_rough && is_found, Verdict::unfinished);
    const Mask is_doubted = mark == L::of(static_cast<int>(Mark::uncertain)) || is_faint;
    set(is_doubted && verdict_ <= code(Verdict::undetermined), Verdict::uncertain);
  }

  // `lane_of(value)` picks one curve's number.
  template <class Pick>
  KERNFIT_INLINE void store(const Results<Real>& to, const Pick& lane_of) const {
    const auto put = [&](int column, Value value) {
      to.numbers[column * to.pitch] = lane_of(L::select(is_empty_, not_a_number<Value>(), value));
    };
    KERNFIT_EACH(j, form().parameters) {
      // The next pass goes on from these, even where this one found no cost.
      to.numbers[j * to.pitch] = lane_of(descent_.values[j]);
      if (!is_pooling()) put(j, descent_.values[j]);
      put(form().error_column(j), j < form().free + form().shared ? errors_[j] : not_a_number<Value>());
    }
    KERNFIT_EACH(d, is_pooling() ? 0 : form().derived) {
      put(form().parameters + d, derived_[d]);
      put(form().error_column(form().parameters + d), derived_errors_[d]);
    }
    put(form().cost_column(), cost_);
    *to.iterations = static_cast<int>(lane_of(steps_));
    *to.verdicts = static_cast<Verdict>(static_cast<int>(lane_of(verdict_)));
    if (!is_pooling()) return;
    // What the last step would gain is too little to be in doubt only where the descent has converged.
    const Mask is_near = descent_.now.cost > L::of(1 - 10 * tolerance) * descended_cost_;
    put(form().pooled_column(Pooled<Real>::cost), L::select(is_near, descent_.now.cost, descended_cost_));
    put(form().pooled_column(Pooled<Real>::freedom), freedom());
    put(form().pooled_column(Pooled<Real>::scatter), L::select(is_finite(scale_), scale_ * freedom(), L::of(0)));
    put(form().pooled_column(Pooled<Real>::curved), curved_);
    put(form().pooled_column(Pooled<Real>::near_zero), near_zero_);
    KERNFIT_EACH(i, form().shared) {
      put(form().pooled_column(Pooled<Real>::slopes + i), descent_.now.slope[form().free + i]);
      KERNFIT_EACH(k, i + 1)
      put(form().pooled_column(Pooled<Real>::slopes + form().shared + entry(i, k)),
          descent_.now.matrix[entry(form().free + i, form().free + k)]);
    }
  }

 private:
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE static Value code(Verdict which) { return Descent<Curve>::code(which); }
  KERNFIT_INLINE Mask is(Verdict which) const { return verdict_ == code(which); }
  KERNFIT_INLINE void set(Mask where, Verdict which) { verdict_ = L::select(where, code(which), verdict_); }
  KERNFIT_INLINE Value freedom() const { return census_.samples - L::of(form().free); }
  KERNFIT_INLINE bool is_pooling() const { return form().shared > 0 && call_.pass != Pass::last; }
  KERNFIT_INLINE bool is_stepping() const { return form().shared > 0 && call_.pass == Pass::stepping; }
  KERNFIT_INLINE Mask is_at_bound(int j) const {
    return descent_.values[j] <= Value(task_.bounds[j].low) || descent_.values[j] >= Value(task_.bounds[j].high);
  }

  // The corner of the absolute loss is sharpened tenfold at a time, each descent starting where the last one ended.
  KERNFIT_INLINE void descend(Mask is_wanted) {
    const bool is_absolute = form().loss == Loss::absolute;
    const auto magnitudes = [&] { return curve_.sum_of(Statistic::magnitudes, descent_.values, L::of(0)); };
    curve_.corner = {Value(task_.delta), true, 0, true};
    if (is_absolute) curve_.corner.size = magnitudes() / census_.samples + L::of(1e-12);
    const int stages = is_absolute && call_.polishes ? (sizeof(Real) == 4 ? 4 : 6) : 1;
    steps_ = L::of(0);
    verdict_ = code(Verdict::masked);
    for (int stage = 0; stage < stages; ++stage) {
      if (is_absolute) curve_.corner.size = curve_.corner.size * L::of(0.1);
      const Value part = L::of(is_absolute ? greater(tolerance, 1e-9) : tolerance);
      // A stall in f32 is more often rounding than a kink.
      const bool follows_kinks = sizeof(Real) == 8 && !is_absolute;
      descent_.run(is_wanted, {call_.polishes ? most_steps : 0, part, infinity<Value>(), false, follows_kinks},
                   nullptr);
      steps_ = steps_ + descent_.steps;
      // So near the corner, rounding is what stops a step.
      const Mask has_settled = is(Verdict::converged) && descent_.verdict == code(Verdict::stalled);
      verdict_ = L::select(has_settled, verdict_, descent_.verdict);
    }
    cost_ = is_absolute ? magnitudes() : descent_.now.cost;
  }

  // Those that have lost their hold on the fit. What is left of a difference of states may be only the integration's
  // error.
  KERNFIT_INLINE Value faint_counts() {
    const Value blur =
        census_.magnitudes / census_.samples * L::of(form().is_integrated ? 300 * task_.noise(form()) : 0);
    const Value found =
        curve_.sum_of(Statistic::faint_counts, descent_.values, task_.subtracts_a_state ? blur : L::of(0));
    return form().loss == Loss::binomial ? found + curve_.sum_of(Statistic::faint_failures, descent_.values, blur)
                                         : found;
  }

  KERNFIT_INLINE void find_scatter() {
    const auto sum_of = [&](Statistic which, Real level) {
      return curve_.sum_of(which, descent_.values, Value(level));
    };
    curved_ = near_zero_ = L::of(0);
    if (is_for_counts(form().loss) && !is_stepping()) near_zero_ = faint_counts();
    if (form().shared > 0 && !is_pooling()) {
      scale_ = Value(call_.pooled.scale());
    } else if (call_.knows_scale || is_stepping()) {
      scale_ = L::of(1);
    } else if (form().shared > 0 && is_robust(form().loss)) {
      // A short curve's own estimate is biased, so its sums are pooled first.
      scale_ = sum_of(Statistic::slope_squares, task_.delta) / freedom();
      curved_ = sum_of(Statistic::curvatures, task_.delta) - L::of(form().free);
      near_zero_ = sum_of(Statistic::count_up_to_level, call_.pooled.level()) -
                   sum_of(Statistic::count_up_to_level, -call_.pooled.level()) - L::of(form().free);
    } else {
      scale_ = residual_variance(curve_, descent_.values, cost_, census_.samples, Value(task_.delta));
    }
  }

  // Leaves it in the descent's equations. Returns where a mean count of 0, or a chance of 1, holds the fit back.
  KERNFIT_INLINE Mask find_information() {
    const bool skips_edges = is_for_counts(form().loss) && !is_stepping() && L::any(census_.extremes > L::of(0));
    Value with_edges[Curve::capacity];
    KERNFIT_EACH(j, form().free) with_edges[j] = descent_.now.matrix[entry(j, j)];
    const auto rests_on_counts_below = [&](float edge) {
      curve_.corner = {curve_.corner.size, false, skips_edges ? edge : 0, true};
      if (form().shared > 0 || is_robust(form().loss) || skips_edges)
        curve_.sum_all_slopes(descent_.values, is_robust(form().loss) && !is_stepping(), descent_.now);
      Mask rests = never<Value>();
      KERNFIT_EACH(j, is_for_counts(form().loss) ? form().free : 0)
      rests = rests || with_edges[j] > L::of(4) * descent_.now.matrix[entry(j, j)];
      return rests;
    };
    is_near_edge_ = sizeof(Real) == 4 && skips_edges && call_.may_defer ? rests_on_counts_below(0.01F) : never<Value>();
    // A count of 0 whose mean is 0 too would seem to pin the parameters exactly.
    return rests_on_counts_below(static_cast<float>(least_mean_count));
  }

  // As for a single fit, an error is worked out as if no bound were there, and counts have none at a bound.
  KERNFIT_INLINE void find_errors() {
    find_scatter();
    Mask touches_bound = find_information();
    Errors<Curve> errors(curve_, descent_.now, [&](int j) { return is_stepping() ? is_at_bound(j) : never<Value>(); });
    if (is_pooling()) {
      descended_cost_ = descent_.now.cost;
      KERNFIT_EACH(j, form().free + form().shared) errors_[j] = descent_.now.matrix[entry(j, j)];
      return errors.eliminate_free();
    }
    const Mask is_polished = verdict_ < code(Verdict::not_polished);
    const auto error_of = [&](const Value* slopes) {
      const Value error = L::sqrt(errors.variance(slopes, call_.pooled) * scale_);
      return L::select(is_finite(error) && is_polished, error, not_a_number<Value>());
    };
    Mask has_gap = never<Value>();
    KERNFIT_EACH(j, form().free + form().shared) {
      Value unit[Curve::capacity];
      KERNFIT_EACH(k, form().free + form().shared) unit[k] = L::of(k == j ? 1 : 0);
      errors_[j] = error_of(unit);
      if (j >= form().free) continue;
      has_gap = has_gap || !is_finite(errors_[j]);
      touches_bound = touches_bound || is_at_bound(j);
      if (is_for_counts(form().loss)) errors_[j] = L::select(is_at_bound(j), not_a_number<Value>(), errors_[j]);
    }
    curve_.for_each_derived(descent_.values, [&](int d, Value value, const Value* slopes) {
      derived_[d] = value;
      derived_errors_[d] = error_of(slopes);
    });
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
  Value cost_;
  // Before the elimination.
  Value descended_cost_;
  Value steps_;
  Value scale_;
  // See Pooled.
  Value curved_;
  Value near_zero_;
  Value errors_[Curve::capacity];
  Value derived_[Curve::derived_capacity];
  Value derived_errors_[Curve::derived_capacity];
  // A Verdict.
  Value verdict_;
  Mask is_empty_;
  // Steps near a mean count of 0 are so short that f32 takes them for convergence.
  Mask is_near_edge_;
};

}  // namespace kernfit::fitting::batch
