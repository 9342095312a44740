// The fit of one curve, or of one in each lane: a search of the grid, bounded Levenberg-Marquardt, and the errors.
//
// A back end supplies the sums over a curve's samples, as a type with Value, `capacity` (of free parameters) and:
//   form()
//   census()                    a Census
//   match(point, normal)        the normal equations in the linear parameters, with those at 0
//   cost_at(point, linear)      the cost there, with those values for them
//   linearize(values, normal)   the normal equations in all the free parameters
// No lane's result depends on another's: one that has finished only waits.
#pragma once

#include "fit/many/maths/normal.hpp"

namespace kernfit::fitting::many {

// Of the samples that are not missing.
template <class Value>
struct Census {
  Value samples;
  Value bad_samples;
  // The sum of the squared responses, each in its sigmas.
  Value squares;
  // The sum of their magnitudes, which is 0 only if they all are.
  Value magnitudes;

  KERNFIT_INLINE void add(const Form& form, Value response, Value weight) {
    using L = Lanes<Value>;
    const Value zero = L::of(0);
    const auto is_present = weight != zero;
    const Value square = form.is_poisson ? response : response * weight * response * weight;
    const auto is_sound = is_finite(response) && is_finite(weight) && weight > zero && square >= zero;
    samples = samples + L::select(is_present, L::of(1), zero);
    bad_samples = bad_samples + L::select(is_present && !is_sound, L::of(1), zero);
    squares = squares + L::select(is_present, square, zero);
    magnitudes = magnitudes + L::select(is_present, L::abs(response), zero);
  }
};

template <class Curve>
class CurveFit {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Equations = Normal<Value, Curve::capacity>;
  using Solver = Factors<Value, Curve::capacity>;

  static constexpr int most_steps = 200;
  // The part of the cost that may still be there to gain. It is well under a tenth of a standard error.
  static constexpr double tolerance = sizeof(Real) == 4 ? 1e-6 : 1e-13;

 public:
  KERNFIT_INLINE CurveFit(Curve& curve, const Task<Real>& task, Mask is_wanted)
      : curve_(curve), task_(task), census_(curve.census()), is_running_(is_wanted) {
    steps_ = L::of(0);
    verdict_ = code(Verdict::masked);
    cost_ = nan();
    stop(census_.bad_samples > L::of(0), Verdict::bad_data);
    stop(census_.samples < L::of(greater(form().free, 1)), Verdict::too_few_samples);
    KERNFIT_EACH(j, form().parameters) values_[j] = Value(task.points[j]);
    KERNFIT_EACH(j, form().free) errors_[j] = nan();
    if (L::any(is_running_) && task.point_count > 0) search();
    if (L::any(is_running_)) {
      polish();
      defer(verdict_ <= code(Verdict::not_polished) && is_blurred());
    }
    defer(verdict_ == code(Verdict::undetermined) || verdict_ == code(Verdict::stalled) ||
          verdict_ == code(Verdict::not_finite));

    const Mask is_empty = verdict_ >= code(Verdict::too_few_samples);
    cost_ = L::select(is_empty, nan(), cost_);
    KERNFIT_EACH(j, form().parameters) values_[j] = L::select(is_empty, nan(), values_[j]);
    KERNFIT_EACH(j, form().free) errors_[j] = L::select(is_empty, nan(), errors_[j]);
  }

  // `lane_of(value)` picks one curve's number.
  template <class Pick>
  KERNFIT_INLINE void store(const Results<Real>& to, const Pick& lane_of) const {
    KERNFIT_EACH(j, form().parameters) {
      to.numbers[j * to.pitch] = lane_of(values_[j]);
      to.numbers[(form().parameters + j) * to.pitch] =
          lane_of(j < form().free ? errors_[lesser(j, Curve::capacity - 1)] : nan());
    }
    to.numbers[2 * form().parameters * to.pitch] = lane_of(cost_);
    *to.iterations = static_cast<int>(lane_of(steps_));
    *to.verdicts = static_cast<Verdict>(static_cast<int>(lane_of(verdict_)));
  }

 private:
  // Counts are never stored: on a GPU they must be seen to be constants, or no array would stay in registers.
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE static Value code(Verdict which) { return L::of(static_cast<int>(which)); }
  KERNFIT_INLINE static Value infinity() { return L::of(1) / L::of(0); }
  KERNFIT_INLINE static Value nan() { return infinity() * L::of(0); }
  KERNFIT_INLINE static Mask never() { return L::of(0) > L::of(1); }
  KERNFIT_INLINE Value low(int j) const { return Value(task_.bounds[j].low); }
  KERNFIT_INLINE Value high(int j) const { return Value(task_.bounds[j].high); }

  KERNFIT_INLINE Value span(int j) const {
    const Value size = Value(task_.bounds[j].span) + Value(task_.bounds[j].span_per_value) * L::abs(values_[j]);
    return L::select(size > L::of(0), size, L::of(1));
  }

  KERNFIT_INLINE void stop(Mask where, Verdict why) {
    verdict_ = L::select(is_running_ && where, code(why), verdict_);
    is_running_ = is_running_ && !where;
  }

  // Of equal costs, the first point wins. NaN never does.
  KERNFIT_INLINE void search() {
    Value best = infinity();
    for (u32 point = 0; point < task_.point_count; ++point) {
      Equations normal;
      curve_.match(point, normal);
      Value linear[Curve::capacity];
      const Solver solver(normal, form().linear, [](int) { return L::of(0); }, [](int) { return never(); });
      // This may be a small difference of large sums, so it only rules points out. For counts it cannot do even that.
      const Value least =
          normal.cost * L::of(1 - 8 * Solver::ridge) - solver.solve(normal.slope, linear, form().linear);
      const Mask may_win = form().is_poisson && form().linear > 0 ? is_running_ : is_running_ && least < best;
      if (!L::any(may_win)) continue;
      bring_within_bounds(normal, linear);
      const Value own = form().linear > 0 ? curve_.cost_at(point, linear) : normal.cost;
      const Mask wins = may_win && own < best;
      best = L::select(wins, own, best);
      KERNFIT_EACH(j, form().parameters) {
        const Value value = j < form().linear ? linear[lesser(j, Curve::capacity - 1)]
                                              : Value(task_.points[point * form().parameters + j]);
        values_[j] = L::select(wins, value, values_[j]);
      }
    }
    stop(!is_finite(best), Verdict::not_finite);
  }

  // Those outside go to their bounds, and the rest are solved for again.
  KERNFIT_INLINE void bring_within_bounds(const Equations& normal, Value* linear) const {
    Mask was_outside[Curve::capacity];
    KERNFIT_EACH(j, form().linear) {
      was_outside[j] = linear[j] < low(j) || linear[j] > high(j);
      linear[j] = clamped(linear[j], low(j), high(j));
    }
    if (form().linear < 2) return;
    Value slope[Curve::capacity];
    KERNFIT_EACH(j, form().linear) {
      slope[j] = normal.slope[j];
      KERNFIT_EACH(k, form().linear) slope[j] = slope[j] + normal.matrix[greater(j, k)][lesser(j, k)] * linear[k];
    }
    Value step[Curve::capacity];
    Solver(
        normal, form().linear, [](int) { return L::of(0); }, [&](int j) { return was_outside[j]; })
        .solve(slope, step, form().linear);
    KERNFIT_EACH(j, form().linear) linear[j] = clamped(linear[j] + step[j], low(j), high(j));
  }

  KERNFIT_INLINE void polish() {
    linearize_start();
    cost_ = now_.cost;
    if (!task_.polishes) {
      stop(!is_finite(cost_), Verdict::not_finite);
      return stop(!never(), Verdict::not_polished);
    }
    stop(!now_.is_usable(form().free), Verdict::not_finite);
    Value damping = L::of(1e-3);
    for (int step = 0; step <= most_steps; ++step) {
      const Value blur = rounding_of_residuals();
      Value unused[Curve::capacity];
      const Value in_reach = solver_with(L::of(0)).solve(now_.slope, unused, form().free);
      stop(in_reach <= L::of(tolerance) * now_.cost + blur * blur, Verdict::converged);
      const Mask is_stuck = damping > L::of(1e8);
      stop(is_stuck && in_reach * census_.samples <= L::of(1e-2) * now_.cost, Verdict::converged);
      stop(is_stuck, Verdict::stalled);
      if (step == most_steps) stop(!never(), Verdict::iteration_limit);
      if (!L::any(is_running_)) break;
      try_step(damping, blur * L::sqrt(now_.cost));
    }
    cost_ = now_.cost;
    find_errors();
  }

  // A slope may be infinite on a bound, as that of sqrt(a) is at 0. Just inside, it still points the right way.
  KERNFIT_INLINE void linearize_start() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      curve_.linearize(values_, now_);
      const Mask needs_nudge = is_running_ && !now_.is_usable(form().free);
      if (attempt == 1 || !task_.polishes || !L::any(needs_nudge)) return;
      KERNFIT_EACH(j, form().free) {
        const Value nudge = L::select(needs_nudge, L::of(1e-4) * span(j), L::of(0));
        values_[j] = clamped(values_[j] + L::select(values_[j] < high(j), nudge, -nudge), low(j), high(j));
      }
    }
  }

  KERNFIT_INLINE Value rounding_of_residuals() const {
    Value size = L::sqrt(census_.squares);
    KERNFIT_EACH(j, form().free) size = size + L::sqrt(now_.matrix[j][j]) * L::abs(values_[j]);
    return size * L::of(rounding<Real>);
  }

  // A parameter that hardly matters here is damped by the size of its range, or it would leap from end to end.
  KERNFIT_INLINE Solver solver_with(Value damping) const {
    const Value zero = L::of(0);
    const auto added = [&](int j) {
      const Value by_range = now_.cost / span(j) / span(j);
      return L::select(damping > zero, damping * at_least(now_.matrix[j][j], by_range), zero);
    };
    const auto is_held_back = [&](int j) {
      return (values_[j] <= low(j) && now_.slope[j] > zero) || (values_[j] >= high(j) && now_.slope[j] < zero);
    };
    return Solver(now_, form().free, added, is_held_back);
  }

  // `noise` is what rounding does to the cost. A gain smaller than that cannot be checked, and the slope is trusted.
  KERNFIT_INLINE void try_step(Value& damping, Value noise) {
    Value step[Curve::capacity];
    solver_with(damping).solve(now_.slope, step, form().free);
    Value trial[most_parameters];
    KERNFIT_EACH(j, form().parameters) trial[j] = values_[j];
    KERNFIT_EACH(j, form().free) {
      trial[j] = L::select(is_running_, clamped(values_[j] + step[j], low(j), high(j)), values_[j]);
      step[j] = trial[j] - values_[j];
    }
    const Value promised = now_.gain_of(step, form().free);
    Equations next;
    curve_.linearize(trial, next);
    const Value gained = now_.cost - next.cost;
    const Mask is_faint = promised > L::of(0) && promised < noise && gained > -noise;
    const Mask is_taken = is_running_ && next.is_usable(form().free) && (gained > L::of(0) || is_faint);

    KERNFIT_EACH(j, form().free) values_[j] = L::select(is_taken, trial[j], values_[j]);
    now_.with_each(next, form().free, [&](Value& own, Value other) { own = L::select(is_taken, other, own); });
    const Value after_gain = L::select(is_faint || gained + gained > promised, L::of(0.1), L::of(2));
    damping = at_least(damping * L::select(is_taken, after_gain, L::of(10)), L::of(1e-12));
    steps_ = steps_ + L::select(is_running_, L::of(1), L::of(0));
  }

  // As for a single fit, an error is worked out as if no bound were there, and counts have none at a bound.
  KERNFIT_INLINE void find_errors() {
    // Beyond this, the ridge would shrink an error by more than a few parts in a hundred.
    constexpr double most_inflation = 0.02 / Solver::ridge;
    const Value freedom = census_.samples - L::of(form().free);
    const Value scale = task_.knows_scale ? L::of(1) : L::select(freedom > L::of(0), cost_ / freedom, nan());
    const Solver solver(now_, form().free, [](int) { return L::of(0); }, [](int) { return never(); });
    Mask has_gap = never();
    Mask touches_bound = never();
    KERNFIT_EACH(j, form().free) {
      const Value variance = solver.variance(j, form().free);
      const Value inflation = variance * now_.matrix[j][j];
      const Mask is_at_bound = values_[j] <= low(j) || values_[j] >= high(j);
      const Mask is_known = inflation > L::of(0.5) && inflation < L::of(most_inflation) && is_finite(variance * scale);
      const Mask is_given =
          is_known && verdict_ < code(Verdict::not_polished) && !(form().is_poisson ? is_at_bound : never());
      errors_[j] = L::select(is_given, L::sqrt(variance * scale), nan());
      has_gap = has_gap || !is_known;
      touches_bound = touches_bound || is_at_bound;
    }
    const Value finer =
        L::select(has_gap, code(Verdict::undetermined), L::select(touches_bound, code(Verdict::at_bound), verdict_));
    verdict_ = L::select(verdict_ == code(Verdict::converged), finer, verdict_);
  }

  // Whether rounding or underflow may have moved the result by a tenth of a standard error.
  KERNFIT_INLINE Mask is_blurred() const {
    const Value blur = rounding_of_residuals();
    return cost_ <= L::of(100) * blur * blur * census_.samples + L::of(1e-24);
  }

  // Blank curves are common, and f64 has nothing to add to them.
  KERNFIT_INLINE void defer(Mask where) {
    if (task_.may_defer)
      verdict_ = L::select(where && census_.magnitudes > L::of(0), code(Verdict::deferred), verdict_);
  }

  Curve& curve_;
  const Task<Real>& task_;
  const Census<Value> census_;
  Mask is_running_;
  Equations now_;
  Value values_[most_parameters];
  Value errors_[Curve::capacity];
  Value cost_;
  Value steps_;
  // A Verdict.
  Value verdict_;
};

}  // namespace kernfit::fitting::many
