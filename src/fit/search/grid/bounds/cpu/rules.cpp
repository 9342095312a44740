#include "fit/search/grid/bounds/cpu/rules.hpp"

#include "formula/ops/intervals.hpp"
#include "formula/ops/simd.hpp"

namespace kernfit::fitting::cpu {
namespace KERNFIT_ISA {
namespace {

using formula::Op;
using namespace formula::KERNFIT_ISA;

struct Lanes {
  using Value = Vector<double>;
  using Mask = Value::batch_bool_type;

  KERNFIT_INLINE static Value select(Mask test, Value yes, Value no) { return xsimd::select(test, yes, no); }
  KERNFIT_INLINE static Value floor(Value x) { return xsimd::floor(x); }
  KERNFIT_INLINE static Mask has_sign_bit(Value x) { return ((x & Value(-0.0)) | Value(1.0)) < Value(0.0); }
  KERNFIT_INLINE static Value infinity() { return all<double>(INFINITY); }
  // The instructions may return either of two zeros, so both orders are taken.
  KERNFIT_INLINE static Value least(Value a, Value b) { return xsimd::min(a, b) | xsimd::min(b, a); }
  KERNFIT_INLINE static Value most(Value a, Value b) { return xsimd::max(a, b) & xsimd::max(b, a); }
  // Each rule's result goes through memory, so nothing can be fused with it.
  KERNFIT_INLINE static Value product(Value a, Value b) { return a * b; }
  template <Op Function>
  static Value call(Value a, Value b) {
    return formula::KERNFIT_ISA::apply<Function, double>(a, b, b);
  }
};

using Intervals = formula::Intervals<Lanes>;
using Range = Intervals::Range;
using Rule = BoundRule;

KERNFIT_INLINE Range load(const Ranges& ranges, int lane) {
  return {simd::load(ranges.low + lane), simd::load(ranges.high + lane), simd::load(ranges.nan + lane)};
}

KERNFIT_INLINE void store(const Range& range, Ranges& ranges, int lane) {
  range.low.store_aligned(ranges.low + lane);
  range.high.store_aligned(ranges.high + lane);
  range.nan.store_aligned(ranges.nan + lane);
}

template <Op Operation, Rule Kind>
void run(const Ranges& a, const Ranges& b, const Ranges& c, Ranges& result, const LiveLanes& live) {
  for (int at = 0; at < live.count; ++at) {
    const int lane = live.starts[at];
    if constexpr (Kind == Rule::square) {
      store(Intervals::square(load(a, lane)), result, lane);
    } else if constexpr (Kind == Rule::nearest) {
      store(Intervals::nearest(load(a, lane), load(b, lane)), result, lane);
    } else {
      store(Intervals::apply<Operation>(load(a, lane), load(b, lane), load(c, lane)), result, lane);
    }
  }
}

BoundKernels::Rule find_rule(Op op, Rule rule) {
  static constexpr auto plain = formula::for_each_op([]<Op Operation> { return &run<Operation, Rule::plain>; });
  if (rule == Rule::square) return run<Op::input, Rule::square>;
  return rule == Rule::nearest ? run<Op::input, Rule::nearest> : plain[static_cast<int>(op)];
}

void fill(double value, Ranges& result, const LiveLanes& live) {
  const Range range = Intervals::exactly(value);
  for (int at = 0; at < live.count; ++at) store(range, result, live.starts[at]);
}

void add_terms(const Ranges& terms, double* bounds, double limit, LiveLanes& live) {
  int kept = 0;
  for (int at = 0; at < live.count; ++at) {
    const int lane = live.starts[at];
    const Lanes::Value sum = simd::load(bounds + lane) + Intervals::least_cost(load(terms, lane));
    sum.store_aligned(bounds + lane);
    live.starts[kept] = lane;
    kept += xsimd::any(sum <= Lanes::Value(limit)) ? 1 : 0;
  }
  live.count = kept;
}

}  // namespace
}  // namespace KERNFIT_ISA

template <Isa Set>
BoundKernels bound_kernels_for() {
  return {simd::lanes<double>, KERNFIT_ISA::find_rule, KERNFIT_ISA::fill, KERNFIT_ISA::add_terms};
}

template BoundKernels bound_kernels_for<Isa::KERNFIT_ISA>();

}  // namespace kernfit::fitting::cpu
