// Running a program's functions, with their slopes by the chain rule.
//
// A back end supplies a Machine, with the type Value and:
//   layout()                                  a Layout
//   address(n), entry(n), latch(n), stage(n)  the program's tables
//   machine[address]                          a reference to a Value
//   run(routine)
//   convolve(stage, is_wanted, place)         for a program that has a plain convolution
#pragma once

#include "fit/model/simulation/maths/layout.hpp"
#include "fit/solve/maths/lanes.hpp"

namespace kernfit::fitting::simulation {

using batch::at_least;
using batch::clamped;
using batch::is_finite;
using batch::Lanes;

template <class Value>
KERNFIT_INLINE Value at_most(Value value, Value high) {
  return Lanes<Value>::select(value < high, value, high);
}

// Gives the routines the values of the first `count` variables at `from`.
template <class Machine>
KERNFIT_INLINE void set_arguments(Machine& machine, int from, int count) {
  const int arguments = machine.layout().arguments;
  const int width = machine.layout().width;
  KERNFIT_EACH(v, count) machine[arguments + v] = machine[from + v * width];
}

// Adds to the slopes at `to`, given those of the variables at `from`.
template <class Machine>
KERNFIT_INLINE void add_slopes(Machine& machine, Function function, int from, int to) {
  const int width = machine.layout().width;
  if (width == 1) return;
  KERNFIT_EACH(e, function.by_variable.count) {
    const Entry entry = machine.entry(function.by_variable.first + e);
    const auto factor = machine[entry.address];
    KERNFIT_EACH(j, width - 1)
    machine[to + entry.row * width + 1 + j] += factor * machine[from + entry.column * width + 1 + j];
  }
  KERNFIT_EACH(e, function.by_unknown.count) {
    const Entry entry = machine.entry(function.by_unknown.first + e);
    machine[to + entry.row * width + 1 + entry.column] += machine[entry.address];
  }
}

// Writes a function's values and slopes to `to`. It reads the first `count` variables at `from`.
template <class Machine>
KERNFIT_STEP void evaluate(Machine& machine, Function function, int from, int count, int to) {
  const int width = machine.layout().width;
  set_arguments(machine, from, count);
  machine.run(function.routine);
  KERNFIT_EACH(k, function.values.count) {
    machine[to + k * width] = machine[machine.address(function.values.first + k)];
    KERNFIT_EACH(j, width - 1) machine[to + k * width + 1 + j] = Lanes<typename Machine::Value>::of(0);
  }
  add_slopes(machine, function, from, to);
}

template <class Machine, class Value>
KERNFIT_INLINE void evaluate_rates(Machine& machine, Value time, int from, int to) {
  machine[machine.layout().time] = time;
  evaluate(machine, machine.layout().rates, from, machine.layout().states, to);
}

// The last knot that is not past `x`. Most often that is the one before, or the next.
KERNFIT_INLINE double find_knot(const double* knots, double x, double before, double first, double last) {
  auto low = static_cast<long long>(first);
  auto high = static_cast<long long>(last);
  if (before >= first && before < last && knots[2 * static_cast<long long>(before)] <= x) {
    low = static_cast<long long>(before);
    if (x < knots[2 * low + 2]) return before;
    if (low + 1 < high && x < knots[2 * low + 4]) return before + 1;
  }
  while (high - low > 1) (knots[(low + high) / 2 * 2] <= x ? low : high) = (low + high) / 2;
  return static_cast<double>(low);
}

// From the argument that a routine has left.
template <class Machine>
KERNFIT_INLINE void set_latch(Machine& machine, const Conditions& conditions, Latch latch) {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  if (latch.knots < 0) {
    machine[latch.address] = machine[latch.argument];
    return;
  }
  const double* const knots = conditions.numbers + conditions.knots;
  const Value knot = L::each(
      [&](double x, double before, double first, double last) { return find_knot(knots, x, before, first, last); },
      machine[latch.argument], machine[latch.address + segment_knot], machine[latch.knots], machine[latch.knots + 1]);
  const auto number = [&](int offset) {
    return L::each([&](double own) { return knots[2 * static_cast<long long>(own) + offset]; }, knot);
  };
  const Value left = machine[latch.address + segment_left] = number(0);
  const Value right = machine[latch.address + segment_right] = number(2);
  const Value value = machine[latch.address + segment_value] = number(1);
  machine[latch.address + segment_slope] = (number(3) - value) / (right - left);
  machine[latch.address + segment_knot] = knot;
}

}  // namespace kernfit::fitting::simulation
