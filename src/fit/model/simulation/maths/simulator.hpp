// Going through a timeline's points: series, doses, lookups and convolutions.
#pragma once

#include "fit/model/simulation/maths/integrator.hpp"

namespace kernfit::fitting::simulation {

template <class Machine>
class Simulator {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  using Mask = typename L::Mask;

 public:
  // `parameter(n)` gives the program's parameters. A lane that is skipped is not integrated, and counts as failed.
  template <class Parameter>
  KERNFIT_INLINE Simulator(Machine& machine, const Conditions& conditions, const Parameter& parameter, Mask is_skipped,
                           Thrift thrift = {})
      : machine_(machine), conditions_(conditions), integrator_(machine, conditions, is_skipped), thrift_(thrift) {
    const Range parameters = machine.layout().parameters;
    const Range latches = machine.layout().latches;
    KERNFIT_STEP_EACH(k, parameters.count) machine[parameters.first + k] = parameter(k);
    machine[machine.layout().zero] = L::of(0);
    KERNFIT_STEP_EACH(k, latches.count) machine[latches.first + k] = L::of(0);
  }

  // Any order of points will do, but a series starts over for each step back. Returns where it was reached.
  KERNFIT_INLINE Mask seek(Value wanted) {
    const Value series = numbers_of(wanted)[point_series];
    if (const Mask restarts = series != series_ || wanted < reached_; L::any(restarts)) restart(restarts, series);
    const Mask is_reached = wanted < end_;
    const Value point = L::select(is_reached, wanted, at_least(reached_, first_));
    for (Mask moves = reached_ < point; L::any(moves); moves = reached_ < point) {
      give_doses(moves && reached_ >= first_);
      const Value next = at_most(reached_ + L::of(1), point);
      reached_ = L::any(next < point) ? at_most(numbers_of(next)[point_next_stop], point) : point;
      arrive(numbers_of(reached_), moves);
    }
    machine_[machine_.layout().failure] = L::select(integrator_.has_failed, batch::not_a_number<Value>(), L::of(0));
    return is_reached;
  }

  // For one lane and no states: goes to a series' start, from which `step` takes each point in turn. Unlike a seek,
  // that has no test or lookup to wait on.
  KERNFIT_INLINE void begin(Value first_point) {
    restart(true, numbers_of(first_point)[point_series]);
    next_numbers_ = numbers_of(first_point);
  }
  KERNFIT_INLINE void step() {
    reached_ += 1;
    arrive(next_numbers_, true);
    next_numbers_ += point_pitch();
  }

  KERNFIT_INLINE Value steps() const { return integrator_.steps; }

  // What the model reads as a column, at the point that was sought.
  KERNFIT_INLINE Value exported(int number) const {
    using Group = typename Machine::Group;
    const Value own = machine_[machine_.address(machine_.layout().exports.first + number)];
    const int rank = Group::size == 1 ? -1 : machine_.address(machine_.layout().export_ranks + number);
    return rank < 0 ? own : Group::from(rank, own);
  }

 private:
  KERNFIT_INLINE int point_pitch() const { return point_columns + machine_.layout().columns.count; }
  KERNFIT_INLINE auto numbers_of(Value point) const { return L::rows(conditions_.numbers, point, point_pitch()); }

  template <class Numbers>
  KERNFIT_INLINE void arrive(const Numbers& numbers, Mask moves) {
    const Range columns = machine_.layout().columns;
    KERNFIT_STEP_EACH(k, columns.count) machine_[columns.first + k] = numbers[point_columns + k];
    if (machine_.layout().states > 0) integrator_.advance(numbers[point_time]);
    KERNFIT_STEP_EACH(k, machine_.layout().stage_count) run_stage(k, moves);
  }

  // Copies a function's results to some of the variables.
  KERNFIT_INLINE void set_variables(Mask where, int first, int count) {
    const int width = machine_.layout().width;
    const int values = machine_.layout().values + first * width;
    const int results = machine_.layout().results;
    KERNFIT_STEP_EACH(at, count * width)
    machine_[values + at] = L::select(where, machine_[results + at], machine_[values + at]);
  }

  KERNFIT_INLINE void restart(Mask where, Value series) {
    series_ = series;
    const auto numbers =
        L::rows(conditions_.numbers + conditions_.series, series, series_constants + machine_.layout().constants.count);
    first_ = numbers[series_first_point];
    end_ = first_ + L::of(1 - thrift_.points) * numbers[series_points];
    reached_ = L::select(where, first_ - L::of(1), reached_);
    const Range constants = machine_.layout().constants;
    KERNFIT_STEP_EACH(k, constants.count) machine_[constants.first + k] = numbers[series_constants + k];
    machine_.run(machine_.layout().preparation);
    evaluate(machine_, machine_.layout().first_values, 0, 0, machine_.layout().results);
    set_variables(where, 0, machine_.layout().variables);
    const Value share =
        L::of((1 - thrift_.points) * (1 - thrift_.steps)) * (L::of(1) + L::of(0.01) * numbers[series_points]);
    if (machine_.layout().states > 0) integrator_.restart(where, share * L::of(conditions_.most_steps));
  }

  // Those of the point that was reached last.
  KERNFIT_INLINE void give_doses(Mask where) {
    if (machine_.layout().doses.values.count == 0 || !L::any(where)) return;
    const int states = machine_.layout().states;
    evaluate(machine_, machine_.layout().doses, machine_.layout().values, states, machine_.layout().results);
    set_variables(where, 0, states);
    integrator_.resume();
  }

  KERNFIT_INLINE void run_stage(int number, Mask moves) {
    const Stage& stage = machine_.stage(number);
    const int values = machine_.layout().values;
    if (stage.kind == Stage::Kind::lookup) {
      set_arguments(machine_, values, machine_.layout().variables);
      machine_.run(stage.function.routine);
      return set_latch(machine_, conditions_, stage.latch);
    }
    evaluate(machine_, stage.function, values, machine_.layout().variables, machine_.layout().results);
    if (stage.kind == Stage::Kind::convolution) machine_.convolve(number, moves, reached_ - first_);
    set_variables(moves, stage.variable, stage.kind == Stage::Kind::convolution ? 1 : stage.function.values.count);
  }

  Machine& machine_;
  const Conditions conditions_;
  Integrator<Machine> integrator_;
  Thrift thrift_;
  Value series_ = L::of(-1);
  // The series' first point and its end, and the last that was reached.
  Value first_ = L::of(0);
  Value end_ = L::of(0);
  Value reached_ = L::of(0);
  const double* next_numbers_ = nullptr;
};

}  // namespace kernfit::fitting::simulation
