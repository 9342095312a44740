// How large a step's error is, where 1 is the most allowed.
#pragma once

#include "fit/model/simulation/maths/steps.hpp"

namespace kernfit::fitting::simulation {

// Units are arbitrary, so each state is measured against its own size, down to some depth below its peak so far. One
// that rises from 0 has no digits to keep until it is a small part of the largest. All the slopes in one unknown are
// measured together, and loosely: they matter only where the states are at rest and the slopes are not.
template <class Machine>
class ErrorNorm {
  using Value = typename Machine::Value;
  using L = Lanes<Value>;
  using Mask = typename L::Mask;
  using Group = typename Machine::Group;

 public:
  KERNFIT_INLINE explicit ErrorNorm(Machine& machine) : machine_(machine) {}

  // The parameters have been set.
  KERNFIT_INLINE void note_unknowns() const {
    const Range unknowns = machine_.layout().unknowns;
    KERNFIT_STEP_EACH(j, width() - 1) machine_[machine_.layout().per_unknown + j] = L::of(0);
    KERNFIT_STEP_EACH(j, unknowns.count) {
      const Value size = L::abs(machine_[machine_.address(unknowns.first + j)]);
      if (j % Group::size == Group::rank())
        machine_[machine_.layout().per_unknown + j / Group::size] =
            L::select(size > L::of(1e-300), L::of(1) / size, L::of(0));
    }
  }

  // Takes in the present values. Lanes that restart first forget their peaks.
  KERNFIT_INLINE void note_peaks(Mask restarts) const {
    const int values = machine_.layout().values;
    KERNFIT_STEP_EACH(k, states() + width() - 1) {
      Value& peak = machine_[machine_.layout().peaks + k];
      peak = at_least(size_of(k, [&](int at) { return machine_[values + at]; }), L::select(restarts, L::of(0), peak));
    }
  }

  KERNFIT_INLINE Value highest_peak() const {
    Value highest = L::of(0);
    KERNFIT_STEP_EACH(i, states()) highest = at_least(highest, machine_[machine_.layout().peaks + i]);
    return highest;
  }

  // For the step whose end has been found. `depth_of(k)` gives a state's depth. `foreseen` is a size that the states
  // have yet to reach, or 0.
  template <class DepthOf>
  KERNFIT_INLINE void set_weights(double tolerance, const DepthOf& depth_of, Value foreseen) const {
    const Value least_share = L::of(greater(tolerance * tolerance, 1e-12));
    const Value highest = at_least(highest_peak(), foreseen);
    const int end = work_at(machine_, work_end);
    KERNFIT_STEP_EACH(k, states() + width() - 1) {
      const Value peak = machine_[machine_.layout().peaks + k];
      const Value size = size_of(k, [&](int at) { return machine_[end + at]; });
      Value scale = size;
      if (k < states()) {
        scale = at_least(size, L::abs(machine_[machine_.layout().values + k * width()]));
        scale += depth_of(k) * peak + L::select(scale + scale >= peak, least_share * highest, L::of(0));
      } else {
        const Value least = L::of(1e-3) * highest * machine_[machine_.layout().per_unknown + k - states()];
        scale = L::of(30) * (at_least(size, peak) + least);
      }
      machine_[machine_.layout().weights + k] = rough_reciprocal(L::of(tolerance) * scale + L::of(1e-300));
    }
  }

  // The square of the norm of a set of states, whose numbers `element(n)` gives.
  template <class Element>
  KERNFIT_INLINE Value square(const Element& element) const {
    const auto sum_of = [&](int first, int count) {
      Value sum = L::of(0);
      KERNFIT_STEP_EACH(k, count) {
        const Value part = size_of(first + k, element) * machine_[machine_.layout().weights + first + k];
        sum += part * part;
      }
      return sum;
    };
    return width() == 1 ? sum_of(0, states()) : sum_of(0, states()) + Group::sum(sum_of(states(), width() - 1));
  }

 private:
  KERNFIT_INLINE int states() const { return machine_.layout().states; }
  KERNFIT_INLINE int width() const { return machine_.layout().width; }

  // Of a state, or after those, of an unknown's slopes.
  template <class Element>
  KERNFIT_INLINE Value size_of(int k, const Element& element) const {
    if (k < states()) return L::abs(element(k * width()));
    Value sum = L::of(0);
    KERNFIT_STEP_EACH(i, states()) sum += L::abs(element(i * width() + 1 + k - states()));
    return sum;
  }

  Machine& machine_;
};

}  // namespace kernfit::fitting::simulation
