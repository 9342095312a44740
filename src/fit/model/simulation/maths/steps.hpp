// One step of the states and their slopes, by either method. Both find the rates at its start in stage 0.
#pragma once

#include "fit/model/simulation/maths/functions.hpp"

namespace kernfit::fitting::simulation {

// The sets of states that follow the stages.
enum Work { work_argument = most_stages, work_end, work_error, work_sets };

// The set at which a stage of the explicit step takes the rates.
KERNFIT_INLINE constexpr int argument_of(int stage) { return stage == most_stages - 1 ? work_end : work_argument; }

template <class Machine>
KERNFIT_INLINE int work_at(const Machine& machine, int set) {
  return machine.layout().stages + set * machine.layout().states * machine.layout().width;
}

// Calls `put(element, sum)` with the sum of the first `Count` stages, each times its factor.
template <int Count, class Machine, class Put>
KERNFIT_INLINE void combine_stages(Machine& machine, const double (&factors)[Count], int first, const Put& put) {
  using L = Lanes<typename Machine::Value>;
  const int size = machine.layout().states * machine.layout().width;
  const auto* const stages = &machine[work_at(machine, first)];
  KERNFIT_STEP_EACH(at, size) {
    auto sum = L::of(factors[0]) * stages[at];
    KERNFIT_UNROLL
    for (int stage = 1; stage < Count; ++stage) {
      if (factors[stage] != 0) sum += L::of(factors[stage]) * stages[stage * size + at];
    }
    put(at, sum);
  }
}

template <class Machine, class Value>
KERNFIT_INLINE void evaluate_stage(Machine& machine, Value time, int stage) {
  if constexpr (requires { machine.run_stage_rates(stage); }) {
    machine[machine.layout().time] = time;
    if (machine.layout().width == 1) return machine.run_stage_rates(stage);
  }
  evaluate_rates(machine, time, work_at(machine, argument_of(stage)), work_at(machine, stage));
}

// The pair of Dormand and Prince (1980), of order 5. The last stage is the rates at the end.
template <class Machine, class Value>
KERNFIT_STEP void explicit_step(Machine& machine, Value time, Value step, Value end) {
  using L = Lanes<Value>;
  Value* const m = &machine[0];
  const int values = machine.layout().values;
  const auto take_stage = [&]<int Stage>(const double (&factors)[Stage], Value when) {
    const int argument = work_at(machine, argument_of(Stage));
    combine_stages(machine, factors, 0, [&](int at, Value sum) { m[argument + at] = m[values + at] + step * sum; });
    evaluate_stage(machine, when, Stage);
  };
  take_stage({1. / 5}, time + L::of(0.2) * step);
  take_stage({3. / 40, 9. / 40}, time + L::of(0.3) * step);
  take_stage({44. / 45, -56. / 15, 32. / 9}, time + L::of(0.8) * step);
  take_stage({19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729}, time + L::of(8. / 9) * step);
  take_stage({9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656}, end);
  take_stage({35. / 384, 0., 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}, end);
  const int error = work_at(machine, work_error);
  combine_stages(machine, {71. / 57600, 0., -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}, 0,
                 [&](int at, Value sum) { m[error + at] = step * sum; });
}

// RODAS of Hairer and Wanner (1996), a Rosenbrock method of order 4. The slopes are more states of the same system.
// Its Jacobian is triangular in blocks that are all alike, so one matrix serves them all.
template <class Machine>
class StiffStep {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  using Mask = typename L::Mask;

 public:
  KERNFIT_INLINE StiffStep(Machine& machine, Value time, Value step) : machine_(machine), time_(time), step_(step) {}

  // Only the wanted lanes' end and error change. Its stages follow stage 0, which stays. Returns a bound on the fastest
  // rate of decay.
  KERNFIT_STEP Value run(Mask is_wanted, Value end) {
    const int size = states() * width();
    const Value fastest = factorise();
    KERNFIT_STEP_EACH(at, size) machine_[stage_at(0) + at] = machine_[work_at(machine_, 0) + at];
    solve(stage_at(0), 0.25);
    take_stage({1.544}, {-5.6688}, time_ + L::of(0.386) * step_, -0.1043);
    take_stage({0.9466785280815826, 0.2557011698983284}, {-2.430093356833875, -0.2063599157091915},
               time_ + L::of(0.21) * step_, 0.1035);
    take_stage({3.314825187068521, 2.896124015972201, 0.9986419139977817},
               {-0.1073529058151375, -9.594562251023355, -20.47028614809616}, time_ + L::of(0.63) * step_, -0.0362);
    take_stage({1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
               {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160}, end, 0);
    take_stage({1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1.},
               {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054}, end,
               0);
    KERNFIT_STEP_EACH(at, size) {
      const Value last = machine_[stage_at(5) + at];
      Value& result = machine_[work_at(machine_, work_end) + at];
      Value& error = machine_[work_at(machine_, work_error) + at];
      result = L::select(is_wanted, machine_[work_at(machine_, work_argument) + at] + last, result);
      error = L::select(is_wanted, last, error);
    }
    return fastest;
  }

 private:
  KERNFIT_INLINE int states() const { return machine_.layout().states; }
  KERNFIT_INLINE int width() const { return machine_.layout().width; }
  KERNFIT_INLINE int stage_at(int stage) const { return work_at(machine_, 1 + stage); }
  KERNFIT_INLINE Value& matrix(int row, int column) const {
    return machine_[machine_.layout().matrix + row * states() + column];
  }
  KERNFIT_INLINE void go_to_start() const {
    machine_[machine_.layout().time] = time_;
    set_arguments(machine_, machine_.layout().values, states());
  }

  // L U of 4/step - J, with the inverse pivots on the diagonal. Rows are never exchanged: a step whose matrix needs
  // that fails its test, and a shorter one has a larger diagonal.
  KERNFIT_INLINE Value factorise() {
    const Function jacobian = machine_.layout().jacobian;
    go_to_start();
    machine_.run(jacobian.routine);
    const Value diagonal = L::of(4) / step_;
    KERNFIT_STEP_EACH(i, states()) {
      KERNFIT_STEP_EACH(k, states()) matrix(i, k) = i == k ? diagonal : L::of(0);
      machine_[machine_.layout().time_slopes + i] = machine_[machine_.address(jacobian.values.first + i)];
    }
    Value sum = L::of(0);
    KERNFIT_STEP_EACH(e, jacobian.by_variable.count) {
      const Entry entry = machine_.entry(jacobian.by_variable.first + e);
      matrix(entry.row, entry.column) -= machine_[entry.address];
      sum += machine_[entry.address] * machine_[entry.address];
    }
    // By rows, so that a pivot is whole before any entry under it is met.
    const Range lower = machine_.layout().lower;
    KERNFIT_STEP_EACH(e, lower.count) {
      const Entry entry = machine_.entry(lower.first + e);
      const Value factor = matrix(entry.row, entry.column) /= matrix(entry.column, entry.column);
      KERNFIT_STEP_EACH(k, states() - 1 - entry.column)
      matrix(entry.row, entry.column + 1 + k) -= factor * matrix(entry.column, entry.column + 1 + k);
    }
    KERNFIT_STEP_EACH(i, states()) matrix(i, i) = L::of(1) / matrix(i, i);
    return L::sqrt(sum);
  }

  // For some of each state's numbers, in place.
  KERNFIT_INLINE void substitute(int stage, int first, int count) const {
    const int pitch = width();
    Value* const m = &machine_[0];
    const auto eliminate = [&](Range entries) {
      KERNFIT_STEP_EACH(e, entries.count) {
        const Entry entry = machine_.entry(entries.first + e);
        const Value factor = matrix(entry.row, entry.column);
        const int to = stage + entry.row * pitch + first;
        const int from = stage + entry.column * pitch + first;
        if (entry.row == entry.column) {
          KERNFIT_STEP_EACH(j, count) m[to + j] *= factor;
        } else {
          KERNFIT_STEP_EACH(j, count) m[to + j] -= factor * m[from + j];
        }
      }
    };
    eliminate(machine_.layout().lower);
    eliminate(machine_.layout().upper);
  }

  // The values come first, since the slopes' rates change along them.
  KERNFIT_STEP void solve(int stage, double time_factor) const {
    const Value lapse = L::of(time_factor) * step_;
    KERNFIT_STEP_EACH(i, states()) machine_[stage + i * width()] += lapse * machine_[machine_.layout().time_slopes + i];
    substitute(stage, 0, 1);
    if (width() == 1) return;
    go_to_start();
    KERNFIT_STEP_EACH(i, states()) machine_[machine_.layout().direction + i] = machine_[stage + i * width()];
    machine_[machine_.layout().direction + states()] = lapse;
    machine_.run(machine_.layout().curvature.routine);
    add_slopes(machine_, machine_.layout().curvature, machine_.layout().values, stage);
    substitute(stage, 1, width() - 1);
  }

  template <int Stage>
  KERNFIT_INLINE void take_stage(const double (&of_argument)[Stage], const double (&of_rates)[Stage], Value when,
                                 double time_factor) {
    const int values = machine_.layout().values;
    const int argument = work_at(machine_, work_argument);
    const int stage = stage_at(Stage);
    Machine& machine = machine_;
    Value* const m = &machine[0];
    combine_stages(machine, of_argument, 1, [&](int at, Value sum) { m[argument + at] = m[values + at] + sum; });
    evaluate_rates(machine, when, argument, stage);
    const Value per_step = L::of(1) / step_;
    combine_stages(machine, of_rates, 1, [&](int at, Value sum) { m[stage + at] += per_step * sum; });
    solve(stage, time_factor);
  }

  Machine& machine_;
  Value time_;
  Value step_;
};

}  // namespace kernfit::fitting::simulation
