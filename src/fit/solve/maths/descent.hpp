// Bounded Levenberg-Marquardt on one curve, or on one in each lane.
#pragma once

#include "fit/solve/maths/projection.hpp"

namespace kernfit::fitting::batch {

template <class Curve>
class Descent {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Equations = Normal<Value, Curve::capacity>;
  using Solver = Factors<Value, Curve::capacity>;

 public:
  struct Goal {
    int most_steps;
    // The part of the cost that may be left to gain.
    Value tolerance;
    // A minimum far above this need be found only roughly.
    Value cost_to_beat;
    // As in a Round.
    bool multiplies = false;
    // Whether to go on where a kink in one parameter stops every step.
    bool follows_kinks = false;
  };

  KERNFIT_INLINE Descent(Curve& curve, const Task<Real>& task, const Census<Value>& census)
      : curve_(curve), task_(task), census_(census) {}

  // Goes down from `values`, in the lanes that are wanted. With a projection, the linear parameters are solved for
  // after each step.
  KERNFIT_INLINE void run(Mask is_wanted, const Goal& goal, Projection<Curve>* projection) {
    is_running_ = is_wanted;
    verdict = code(Verdict::masked);
    steps = now.cost = L::of(0);
    held_ = L::of(-1);
    ignores_spans_ = never<Value>();
    Kink kink{L::of(-1), infinity<Value>()};
    Mask lacks_point = !never<Value>();
    Value damping = L::of(1e-3);
    Value promised = L::of(0);
    Value noise = L::of(0);
    Value in_reach = L::of(0);
    Value trial[Curve::capacity];
    KERNFIT_EACH(j, form().parameters) trial[j] = values[j];
    // The start is taken as the first trial, so that the sums appear once in a kernel's code.
    for (int step = 0;; ++step) {
      curve_.is_skipped = !is_running_;
      if (projection != nullptr && step > 0) projection->solve(trial);
      Equations next;
      curve_.sum_slopes(trial, next);
      curve_.is_skipped = never<Value>();
      if (goal.follows_kinks && step > 0) look_for_kink(next, in_reach, damping, kink);
      const Value gained = now.cost - next.cost;
      // A gain smaller than the cost's rounding cannot be checked, and the slope is trusted.
      const Mask is_faint = promised > L::of(0) && promised < noise && gained > -noise;
      const Mask is_usable = next.is_usable(form().free);
      const Mask is_taken = is_running_ && (lacks_point || (is_usable && (gained > L::of(0) || is_faint)));
      KERNFIT_EACH(j, form().free) values[j] = L::select(is_taken, trial[j], values[j]);
      now.with_each(next, form().free,
                    [&](Value& own, Value other) { own = step == 0 ? other : L::select(is_taken, other, own); });
      if (goal.most_steps == 0) return stop_unpolished();

      // Unchecked steps can circle a minimum for ever, so their damping falls only while they close in on it.
      const Value left = gain_in_reach();
      const Mask is_good = (is_faint && left + left < in_reach) || (!is_faint && gained + gained > promised);
      const Value after_gain = L::select(is_good, L::of(0.1), L::select(is_faint, L::of(5), L::of(2)));
      in_reach = left;
      const Value factor = L::select(lacks_point, L::of(1), L::select(is_taken, after_gain, L::of(10)));
      damping = at_least(damping * factor, L::of(1e-12));
      lacks_point = lacks_point && !is_usable;
      if (step > 0) stop(lacks_point, Verdict::not_finite);
      const Value blur = rounding_of_residuals();
      Mask has_point = !lacks_point;
      if (goal.follows_kinks) has_point = has_point && !follow_kink(goal, in_reach, blur, damping, kink);
      stop_if_done(has_point, goal, in_reach, damping, blur);
      if (step == goal.most_steps) stop(!never<Value>(), Verdict::iteration_limit);
      if (!L::any(is_running_)) return;

      promised = propose(damping, projection != nullptr, goal.multiplies, lacks_point, trial);
      noise = blur * L::sqrt(now.cost);
      steps = steps + L::select(is_running_, L::of(1), L::of(0));
    }
  }

  KERNFIT_INLINE Value rounding_of_residuals() const {
    Value size = L::sqrt(census_.squares);
    KERNFIT_EACH(j, form().free) size = size + L::sqrt(now.matrix[entry(j, j)]) * L::abs(values[j]);
    const Value rounded = size * L::of(rounding<Real>);
    return form().is_integrated ? rounded + L::sqrt(census_.squares) * L::of(task_.noise(form())) : rounded;
  }

  KERNFIT_INLINE static Value code(Verdict which) { return L::of(static_cast<int>(which)); }

  Value values[Curve::capacity];
  // The normal equations there.
  Equations now;
  Value steps;
  // A Verdict.
  Value verdict;

 private:
  struct Kink {
    // The last that was seen to cross one, or -1.
    Value parameter;
    // The least with that parameter held.
    Value cost;
  };

  // Counts are never stored: on a GPU they must be seen to be constants, or no array would stay in registers.
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE Value low(int j) const { return Value(task_.bounds[j].low); }
  KERNFIT_INLINE Value high(int j) const { return Value(task_.bounds[j].high); }

  KERNFIT_INLINE Value span(int j) const {
    const Value size = Value(task_.bounds[j].span) + Value(task_.bounds[j].span_per_value) * L::abs(values[j]);
    return L::select(size > L::of(0), size, L::of(1));
  }

  KERNFIT_INLINE void stop(Mask where, Verdict why) {
    verdict = L::select(is_running_ && where, code(why), verdict);
    is_running_ = is_running_ && !where;
  }

  KERNFIT_INLINE void stop_unpolished() {
    stop(!is_finite(now.cost), Verdict::not_finite);
    stop(!never<Value>(), Verdict::not_polished);
  }

  // Of an undamped step.
  KERNFIT_INLINE Value gain_in_reach() const {
    Value unused[Curve::capacity];
    return solver_with(L::of(0), false).solve(now.slope, unused, form().free);
  }

  KERNFIT_INLINE Mask has_arrived(const Goal& goal, Value in_reach, Value blur) const {
    const Value negligible = at_least(goal.tolerance * now.cost, L::of(0.01) * (now.cost - goal.cost_to_beat));
    return in_reach <= negligible + blur * blur;
  }
  KERNFIT_INLINE static Mask is_stuck(Value damping) { return damping > L::of(1e8); }
  KERNFIT_INLINE Mask is_close(Value in_reach) const { return in_reach * census_.samples <= L::of(1e-2) * now.cost; }

  KERNFIT_INLINE void stop_if_done(Mask has_point, const Goal& goal, Value in_reach, Value damping, Value blur) {
    stop(has_point && has_arrived(goal, in_reach, blur), Verdict::converged);
    stop(is_stuck(damping) && is_close(in_reach), Verdict::converged);
    stop(is_stuck(damping), Verdict::stalled);
  }

  // A smooth slope hardly changes in a well damped step, so one that jumps has crossed a kink.
  KERNFIT_INLINE void look_for_kink(const Equations& across, Value in_reach, Value damping, Kink& kink) const {
    Value largest = L::of(1e-2) * in_reach;
    KERNFIT_EACH(j, form().free) {
      const Value jump = across.slope[j] - now.slope[j];
      const Value size = jump * jump / now.matrix[entry(j, j)];
      const Mask is_kinked = damping > L::of(1e3) && size > largest && is_finite(size);
      kink.parameter = L::select(is_kinked, L::of(j), kink.parameter);
      largest = L::select(is_kinked, size, largest);
    }
  }

  // Where the shortest step fails, the parameter on the kink is held while the others finish. It is then let go, and
  // if still no step gains, the kink is a minimum. Returns where it has just been let go.
  KERNFIT_INLINE Mask follow_kink(const Goal& goal, Value in_reach, Value blur, Value& damping, Kink& kink) {
    const Mask holds = held_ >= L::of(0);
    const Mask lets_go = holds && (has_arrived(goal, in_reach, blur) || (is_stuck(damping) && is_close(in_reach)));
    const Mask is_stopped = !holds && is_stuck(damping) && !is_close(in_reach);
    const Mask takes_hold = is_stopped && kink.parameter >= L::of(0);
    stop(takes_hold && is_close(kink.cost - now.cost), Verdict::converged);
    kink.cost = L::select(lets_go, now.cost, kink.cost);
    held_ = L::select(lets_go, L::of(-1), L::select(takes_hold, kink.parameter, held_));
    // A span that shrinks with the value lets no step cross a kink at 0.
    const Mask probes = is_stopped && !takes_hold && !ignores_spans_;
    ignores_spans_ = probes || (ignores_spans_ && !takes_hold);
    damping = L::select(lets_go || takes_hold, L::of(1e-3), L::select(probes, L::of(1e4), damping));
    return lets_go;
  }

  // A parameter that hardly matters here is damped by the size of its range, or it would leap from end to end.
  KERNFIT_INLINE Solver solver_with(Value damping, bool projects) const {
    const Value zero = L::of(0);
    const auto added = [&](int j) {
      if (projects && j < form().linear) return zero;
      const Value per_span = L::reciprocal(span(j));
      const Value by_range = L::select(ignores_spans_, zero, now.cost * per_span * per_span);
      return L::select(damping > zero, damping * at_least(now.matrix[entry(j, j)], by_range), zero);
    };
    const auto is_held_back = [&](int j) {
      return (values[j] <= low(j) && now.slope[j] > zero) || (values[j] >= high(j) && now.slope[j] < zero) ||
             held_ == L::of(j);
    };
    return Solver(now, form().free, added, is_held_back);
  }

  // value × exp(asinh(step/value)). It starts as a plain step does, and keeps a ratio or a product of two parameters.
  KERNFIT_INLINE static Value multiplied(Value value, Value step) {
    const Value part = step / value;
    const Value factor = L::abs(part) + L::sqrt(L::of(1) + part * part);
    return L::select(value == L::of(0), step, L::select(part > L::of(0), value * factor, value / factor));
  }

  // Sets the next trial, and returns the gain that it promises. A slope may be infinite on a bound, as that of sqrt(a)
  // is at 0, so a lane that lacks a usable point tries one just inside.
  KERNFIT_INLINE Value propose(Value damping, bool projects, bool all_multiply, Mask lacks_point, Value* trial) const {
    Value step[Curve::capacity];
    solver_with(damping, projects).solve(now.slope, step, form().free);
    KERNFIT_EACH(j, form().free) {
      const Value nudge = span(j) * L::select(values[j] < high(j), L::of(1e-4), L::of(-1e-4));
      const Value wanted = L::select(lacks_point, nudge, step[j]);
      const bool multiplies =
          form().is_integrated && ((form().logarithmic >> j & 1) != 0 || (all_multiply && j >= form().linear));
      const Value moved = clamped(multiplies ? multiplied(values[j], wanted) : values[j] + wanted, low(j), high(j));
      trial[j] = L::select(is_running_, moved, values[j]);
      step[j] = trial[j] - values[j];
      if (multiplies)
        step[j] = L::select(trial[j] * values[j] > L::of(0), step[j] * (trial[j] + values[j]) / (trial[j] + trial[j]),
                            step[j]);
    }
    return now.gain_of(step, form().free);
  }

  Curve& curve_;
  const Task<Real>& task_;
  // A copy: an owner that pointed into itself could not stay in a GPU's registers.
  const Census<Value> census_;
  Mask is_running_;
  // The parameter that is held on a kink, or -1.
  Value held_;
  Mask ignores_spans_;
};

}  // namespace kernfit::fitting::batch
