// Choosing steps and methods, and stopping at jumps. Each lane has its own time, and no lane's result depends on
// another's.
#pragma once

#include "fit/model/simulation/maths/error_norm.hpp"

namespace kernfit::fitting::simulation {

// To 7%, as a double's bits rise with its logarithm. The next step waits for this, and three roots take long.
KERNFIT_INLINE double inverse_eighth_root(double value) {
  constexpr u64 one = 0x3FF0000000000000;
  u64 bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = one + (one >> 3) - (bits >> 3);
  memcpy(&value, &bits, sizeof bits);
  return value;
}

template <class Machine>
class Integrator {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  using Mask = typename L::Mask;

  // So many steps at the edge of stability show that the system is stiff.
  static constexpr double stiff_steps = 5;
  // So many in a row that hardly move time show a rate that switches back and forth without end.
  static constexpr double chattering_steps = 200;
  // A state that gets this far has blown up.
  static constexpr double vast = 1e100;

 public:
  KERNFIT_INLINE Integrator(Machine& machine, const Conditions& conditions, Mask is_skipped)
      : has_failed(is_skipped), machine_(machine), conditions_(conditions), norm_(machine) {}

  // The states have been given their first values.
  KERNFIT_INLINE void restart(Mask where, Value most_steps) {
    time_ = L::select(where, L::of(conditions_.start_time), time_);
    step_ = L::select(where, L::of(0), step_);
    stiffness_ = L::select(where, L::of(0), stiffness_);
    foreseen_ = L::select(where, L::of(0), foreseen_);
    last_step_ = L::select(where, steps + most_steps, last_step_);
    halfway_ = L::select(where, steps + L::of(0.5) * most_steps, halfway_);
    norm_.note_unknowns();
    norm_.note_peaks(where);
    set_latches();
  }

  // The states have been changed.
  KERNFIT_INLINE void resume() {
    norm_.note_peaks(batch::never<Value>());
    set_latches();
  }

  KERNFIT_INLINE void advance(Value target) {
    for (Mask is_running = time_ < target && !has_failed; L::any(is_running);
         is_running = time_ < target && !has_failed) {
      if (is_stale_) refresh();
      attempt(is_running, target);
    }
  }

  Mask has_failed;
  // All that were tried.
  Value steps = L::of(0);

 private:
  KERNFIT_INLINE int size() const { return machine_.layout().states * machine_.layout().width; }
  KERNFIT_INLINE bool has_latches() const { return machine_.layout().latch_count > 0; }
  KERNFIT_INLINE Value event(Event which) const {
    return machine_[machine_.address(machine_.layout().events.values.first + which)];
  }
  KERNFIT_INLINE void run_at(Function function, Value time, int from) const {
    machine_[machine_.layout().time] = time;
    set_arguments(machine_, from, machine_.layout().states);
    machine_.run(function.routine);
  }

  KERNFIT_INLINE void set_latches() {
    KERNFIT_STEP_EACH(pass, machine_.layout().latch_depth) {
      run_at(machine_.layout().latch_arguments, time_, machine_.layout().values);
      KERNFIT_STEP_EACH(k, machine_.layout().latch_count) set_latch(machine_, conditions_, machine_.latch(k));
    }
    is_stale_ = true;
  }

  KERNFIT_INLINE void refresh() {
    evaluate_rates(machine_, time_, machine_.layout().values, work_at(machine_, 0));
    is_stale_ = false;
    if (!has_latches()) return;
    run_at(machine_.layout().events, time_, machine_.layout().values);
    wait_ = event(event_wait);
    // Or the far tail of a smooth pulse would be followed to all its digits.
    const Mask awaits = norm_.highest_peak() == L::of(0) && wait_ < L::of(vast);
    if (!L::any(awaits)) return;
    evaluate_rates(machine_, time_ + wait_, machine_.layout().values, work_at(machine_, 1));
    foreseen_ = L::select(awaits, wait_ * largest_rate(1), foreseen_);
  }

  KERNFIT_INLINE Value largest_rate(int stage) const {
    Value largest = L::of(0);
    KERNFIT_STEP_EACH(i, machine_.layout().states)
    largest = at_least(L::abs(machine_[work_at(machine_, stage) + i * machine_.layout().width]), largest);
    return largest;
  }

  // A tenth of the time in which the states would change by their own size.
  KERNFIT_INLINE Value first_step(Value distance) const {
    const Value guess = L::of(0.1) * norm_.highest_peak() / largest_rate(0);
    // The first row may be only a rounding error after the start.
    return L::select(guess > L::of(0) && guess < distance, guess, L::of(0.1) * distance) + L::of(1e-13) * L::abs(time_);
  }

  KERNFIT_INLINE void attempt(Mask is_running, Value target) {
    const Value distance = target - time_;
    if (const Mask is_new = is_running && step_ == L::of(0); L::any(is_new))
      step_ = L::select(is_new, first_step(distance), step_);
    // A step is stretched a little, rather than leave a sliver.
    const Value wanted = L::select(L::of(1.1) * step_ < distance, step_, distance);
    const Value margin = L::of(1e-13) * (L::abs(time_) + wanted);
    const Value reach = has_latches() ? at_most(at_most(wait_, retreat_) + margin, wanted) : wanted;
    const Value end = L::select(reach < distance, time_ + reach, target);
    const Value step = end - time_;

    Value error = try_step(is_running, step, end, wanted);
    // From rest there is no size to measure an error against.
    error = L::select(norm_.highest_peak() == L::of(0) && step < L::of(1e-9) * distance && is_finite(error), L::of(0),
                      error);
    if (has_latches()) cross_by_force(is_running && !is_finite(error) && wait_ < L::of(100) * margin, step, error);
    const Mask is_accurate = is_running && error <= L::of(1);
    const Value factor = L::select(
        is_finite(error), L::of(0.85) * L::each([](double own) { return inverse_eighth_root(own); }, error), L::of(0));
    const Value next = step * clamped(factor, L::of(0.15), L::of(6));
    // A step that was cut short says nothing against a longer one.
    step_ = L::select(is_running && !(is_accurate && step < step_ && factor > L::of(1) && next < step_), next, step_);

    const Mask is_past = has_latches() ? is_late(is_running, is_accurate, step, end, margin) : batch::never<Value>();
    const Mask is_taken = is_accurate && !is_past;
    take(is_taken, end);
    if (has_latches()) {
      cross(is_taken && event(event_is_crossed) != L::of(0));
      const Mask is_tiny = step < L::of(1e4) * margin;
      tiny_steps_ = L::select(is_taken, L::select(is_tiny, tiny_steps_ + L::of(1), L::of(0)), tiny_steps_);
    }
    steps += L::select(is_running, L::of(1), L::of(0));
    const Mask is_lost = steps > last_step_ || tiny_steps_ > L::of(chattering_steps) || !(time_ + step_ > time_) ||
                         step_ < L::of(1e-40) * distance;
    has_failed = has_failed || (is_running && (is_lost || !(norm_.highest_peak() < L::of(vast))));
  }

  // Rounding may leave a state no digits, as where it reaches 0 in a finite time. So the depth gives way as a step
  // nears the rounding of time, and once half of the steps are spent.
  KERNFIT_INLINE Value depth_for(Value step) const {
    const Value shallow = L::of(greater(conditions_.tolerance, 1e-6));
    const Value nearness = at_most(L::of(1e-12) * L::abs(time_) * rough_reciprocal(step), L::of(1));
    const Value depth = conditions_.is_deep ? L::select(steps < halfway_, L::of(1e-40), shallow) : shallow;
    return depth + nearness * nearness * nearness * nearness;
  }

  KERNFIT_INLINE void set_weights(Value step) const {
    const Value depth = depth_for(step);
    const Value cube = depth * depth * depth;
    // At most 280 decades, which leaves room for the tolerance in a double.
    const Value deepest = L::select(steps < halfway_, cube * cube * depth, depth);
    const auto depth_of = [&](int state) { return (conditions_.deepest >> state & 1) != 0 ? deepest : depth; };
    norm_.set_weights(conditions_.tolerance, depth_of, foreseen_);
  }

  // Returns the square of its error. The explicit method goes first, as the stiff one leaves other lanes' results be.
  KERNFIT_INLINE Value try_step(Mask is_running, Value step, Value end, Value wanted) {
    const auto work = [&](int set, int at) { return machine_[work_at(machine_, set) + at]; };
    const auto find_error = [&] {
      set_weights(step);
      return norm_.square([&](int at) { return work(work_error, at); });
    };
    const Mask is_stiff = is_running && stiffness_ >= L::of(stiff_steps);
    Value error = L::of(0);
    if (const Mask is_explicit = is_running && !is_stiff; L::any(is_explicit)) {
      explicit_step(machine_, time_, step, end);
      error = find_error();
      // The last two stages are at one time, so they show the fastest rate of decay.
      const Value pull = norm_.square([&](int at) { return work(most_stages - 1, at) - work(most_stages - 2, at); });
      const Value shift = norm_.square([&](int at) { return work(work_end, at) - work(work_argument, at); });
      const Value evidence = L::select(step * step * pull > L::of(5) * shift, L::of(1), L::of(-0.25));
      stiffness_ = L::select(is_explicit && error <= L::of(1), at_least(stiffness_ + evidence, L::of(0)), stiffness_);
    }
    if (!L::any(is_stiff)) return error;
    const Value fastest = StiffStep(machine_, time_, step).run(is_stiff, end);
    error = find_error();
    stiffness_ = L::select(is_stiff && wanted * fastest < L::of(1), L::of(0), stiffness_);
    is_stale_ = true;
    return error;
  }

  // A rate may have no value past a jump, as in where(h > 0, h*log(h), 0). So near, Euler's step will do.
  KERNFIT_INLINE void cross_by_force(Mask where, Value step, Value& error) {
    if (!L::any(where)) return;
    KERNFIT_STEP_EACH(at, size()) {
      Value& end = machine_[work_at(machine_, work_end) + at];
      end = L::select(where, machine_[machine_.layout().values + at] + step * machine_[work_at(machine_, 0) + at], end);
    }
    error = L::select(where, L::of(0), error);
    is_stale_ = true;
  }

  // Whether the step ends well past a jump. Newton's method then gives the next one's length.
  KERNFIT_INLINE Mask is_late(Mask is_running, Mask is_accurate, Value step, Value end, Value margin) {
    run_at(machine_.layout().events, end, work_at(machine_, work_end));
    const Value lateness = event(event_lateness);
    const Mask is_past = is_accurate && lateness > L::of(100) * margin && step > L::of(100) * margin;
    retreat_ =
        L::select(is_past, at_least(step - lateness, L::of(0.1) * step), L::select(is_running, L::of(vast), retreat_));
    wait_ = L::select(is_accurate && !is_past, event(event_wait), wait_);
    return is_past;
  }

  KERNFIT_INLINE void take(Mask where, Value end) {
    const int values = machine_.layout().values;
    const int results = work_at(machine_, work_end);
    const int rates = work_at(machine_, 0);
    const int last_rates = work_at(machine_, most_stages - 1);
    const int count = size();
    KERNFIT_STEP_EACH(at, count) {
      machine_[values + at] = L::select(where, machine_[results + at], machine_[values + at]);
      machine_[rates + at] = L::select(where, machine_[last_rates + at], machine_[rates + at]);
    }
    time_ = L::select(where, end, time_);
    norm_.note_peaks(batch::never<Value>());
  }

  // Where an unknown moves the time of a jump, the slopes in it jump too.
  KERNFIT_INLINE void cross(Mask where) {
    if (!L::any(where)) return;
    const Function boundary = machine_.layout().boundary;
    const int width = machine_.layout().width;
    if (width == 1 || boundary.by_variable.count + boundary.by_unknown.count == 0) return set_latches();
    const int values = machine_.layout().values;
    const int shifts = machine_.layout().results;
    const Value per_rate = L::of(1) / event(event_rate);
    evaluate_rates(machine_, time_, values, work_at(machine_, 1));
    evaluate(machine_, boundary, values, machine_.layout().states, shifts);
    set_latches();
    evaluate_rates(machine_, time_, values, work_at(machine_, 2));
    KERNFIT_STEP_EACH(i, machine_.layout().states) {
      const Value jump = machine_[work_at(machine_, 2) + i * width] - machine_[work_at(machine_, 1) + i * width];
      KERNFIT_STEP_EACH(j, width - 1) {
        const Value change = jump * per_rate * machine_[shifts + 1 + j];
        machine_[values + i * width + 1 + j] += L::select(where && is_finite(change), change, L::of(0));
      }
    }
    norm_.note_peaks(batch::never<Value>());
  }

  Machine& machine_;
  // A copy, so that no step waits on a load.
  const Conditions conditions_;
  ErrorNorm<Machine> norm_;
  Value time_ = L::of(0);
  // The length that the error asks for, or 0 before the first.
  Value step_ = L::of(0);
  Value tiny_steps_ = L::of(0);
  // The size that a coming pulse gives to states at rest.
  Value foreseen_ = L::of(0);
  Value halfway_ = L::of(0);
  Value last_step_ = L::of(0);
  // Rises with each step that stability held back.
  Value stiffness_ = L::of(0);
  // The time to the next jump as foreseen from here, and as a step that passed it has shown.
  Value wait_ = L::of(vast);
  Value retreat_ = L::of(vast);
  // Whether stage 0 lacks the present rates of some lane.
  bool is_stale_ = true;
};

}  // namespace kernfit::fitting::simulation
