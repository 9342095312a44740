// Running a program's functions, with their slopes by the chain rule.
//
// A back end supplies a Machine, with the type Value and:
//   Group                                     the threads among which the slopes are dealt, as OneThread
//   layout()                                  a Layout
//   address(n), entry(n), latch(n), stage(n)  the program's tables
//   machine[address]                          a reference to a Value
//   run(routine)
//   run_stage_rates(stage)                    on the CPU: see stage_rates.hpp
//   convolve(stage, is_wanted, place)         of the two operands in the results
#pragma once

#include "fit/model/simulation/maths/layout.hpp"
#include "fit/solve/maths/lanes.hpp"

// A large part of a simulation, and a loop in one. Its numbers stay in a GPU's registers only if those are inlined and
// unrolled, and then only if they are few.
#if defined(__CUDACC__) && defined(KERNFIT_MANY_STATES)
#define KERNFIT_STEP KERNFIT_OUTLINE
#define KERNFIT_STEP_EACH(index, count) _Pragma("unroll 1") for (int index = 0; (index) < (count); ++(index))
#elif defined(__CUDACC__)
#define KERNFIT_STEP KERNFIT_INLINE
#define KERNFIT_STEP_EACH(index, count) _Pragma("unroll") for (int index = 0; (index) < (count); ++(index))
#else
#define KERNFIT_STEP KERNFIT_OUTLINE
#define KERNFIT_STEP_EACH KERNFIT_EACH
#endif

namespace kernfit::fitting::simulation {

using batch::at_least;
using batch::clamped;
using batch::is_finite;
using batch::Lanes;

template <class Value>
KERNFIT_INLINE Value at_most(Value value, Value high) {
  return Lanes<Value>::select(value < high, value, high);
}

// To six digits, which is enough for choosing a step. A GPU takes ten times as long over all of them.
template <class Value>
KERNFIT_INLINE Value rough_reciprocal(Value value) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
#else
  return Lanes<Value>::of(1) / value;
#endif
}

// Gives the routines the values of the first `count` variables at `from`.
template <class Machine>
KERNFIT_INLINE void set_arguments(Machine& machine, int from, int count) {
  const int arguments = machine.layout().arguments;
  const int width = machine.layout().width;
  KERNFIT_STEP_EACH(v, count) machine[arguments + v] = machine[from + v * width];
}

// Adds to the slopes at `to`, given those of the variables at `from`.
template <class Machine>
KERNFIT_INLINE void add_slopes(Machine& machine, const Function& function, int from, int to) {
  using Group = typename Machine::Group;
  const int width = machine.layout().width;
  if (width == 1) return;
  auto* const m = &machine[0];
  const Range by_variable = function.by_variable;
  const Range by_unknown = function.by_unknown;
  KERNFIT_STEP_EACH(e, by_variable.count) {
    const Entry entry = machine.entry(by_variable.first + e);
    const auto factor = m[entry.address];
    KERNFIT_STEP_EACH(j, width - 1)
    m[to + entry.row * width + 1 + j] += factor * m[from + entry.column * width + 1 + j];
  }
  KERNFIT_STEP_EACH(e, by_unknown.count) {
    const Entry entry = machine.entry(by_unknown.first + e);
    if (entry.column % Group::size == Group::rank())
      m[to + entry.row * width + 1 + entry.column / Group::size] += m[entry.address] * m[entry.factor];
  }
}

// Writes a function's values and slopes to `to`. It reads the first `count` variables at `from`.
template <class Machine>
KERNFIT_STEP void evaluate(Machine& machine, const Function& function, int from, int count, int to) {
  const int width = machine.layout().width;
  const Range values = function.values;
  auto* const m = &machine[0];
  set_arguments(machine, from, count);
  machine.run(function.routine);
  const auto zero = m[machine.layout().zero];
  KERNFIT_STEP_EACH(at, width == 1 ? 0 : values.count * width) m[to + at] = zero;
  KERNFIT_STEP_EACH(k, values.count) m[to + k * width] = m[machine.address(values.first + k)];
  add_slopes(machine, function, from, to);
}

template <class Machine, class Value>
KERNFIT_INLINE void evaluate_rates(Machine& machine, Value time, int from, int to) {
  machine[machine.layout().time] = time;
  evaluate(machine, machine.layout().rates, from, machine.layout().states, to);
}

// The last knot that is not past `x`, by bisection.
KERNFIT_INLINE double find_knot(const double* knots, double x, double first, double last) {
  auto low = static_cast<long long>(first);
  auto high = static_cast<long long>(last);
  while (high - low > 1) (knots[(low + high) / 2 * knot_size + knot_x] <= x ? low : high) = (low + high) / 2;
  return static_cast<double>(low);
}

// From the argument that a routine has left.
template <class Machine>
KERNFIT_INLINE void set_latch(Machine& machine, const Conditions& conditions, Latch latch) {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  const Value x = machine[latch.argument];
  Value* const segment = &machine[latch.address];
  if (latch.knots < 0) {
    *segment = x;
    return;
  }
  const double* const knots = conditions.numbers + conditions.knots;
  const auto is_lost = [&] { return x < segment[segment_left] || x >= segment[segment_right]; };
  const auto take = [&](Value knot) {
    const auto rows = L::rows(knots, knot, knot_size);
    segment[segment_knot] = knot;
    segment[segment_left] = rows[knot_x];
    segment[segment_right] = rows[knot_size + knot_x];
    segment[segment_value] = rows[knot_y];
    segment[segment_slope] = rows[knot_slope];
  };
  // Most often it is the same segment as before, or the next.
  const Value first = machine[latch.knots];
  const Value last = machine[latch.knots + 1];
  take(clamped(segment[segment_knot] + L::select(x >= segment[segment_right], L::of(1), L::of(0)), first,
               last - L::of(1)));
  if (!L::any(is_lost())) return;
  take(L::each([&](double own, double low, double high) { return find_knot(knots, own, low, high); }, x, first, last));
}

}  // namespace kernfit::fitting::simulation
