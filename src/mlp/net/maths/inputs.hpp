// How a net's numbers are made from a row of the shared samples, as a batch is loaded.
#pragma once

#include "mlp/net/maths/activations.hpp"

namespace kernfit::mlp {

// For a number it gives (value - offset) × gain, cut off at ±limit. A limit below 0 marks a rule for a category's
// number, whose results reach -limit. Without a gain that rule tests whether the category is `offset`. With one it is a
// triangle wave, and some dozens of those at random give each of thousands of categories a pattern of its own.
template <class Value>
struct InputRule {
  Value offset;
  Value gain;
  Value limit;
  // The result for a NaN.
  Value if_missing;
};

// `MayBeCategory` can be false if no limit is below 0, which spares most of the work.
template <bool MayBeCategory = true, class Value>
// NOLINTNEXTLINE(performance-unnecessary-value-param): but for the exporter's, a value lies in a register.
KERNFIT_INLINE Value make_input(const InputRule<Value>& rule, Value value) {
  using M = Math<Value>;
  const Value scaled = (value - rule.offset) * rule.gain;
  Value result = M::clamp(scaled, -rule.limit, rule.limit);
  if constexpr (MayBeCategory) {
    const Value zero = M::of(0);
    const Value one = M::of(1);
    const Value wave = M::select(value < zero, zero, M::of(4) * M::abs(scaled - M::floor(scaled) - M::of(0.5)) - one);
    const Value shape = M::select(rule.gain > zero, wave, M::select(value == rule.offset, one, zero));
    result = M::select(rule.limit < zero, -rule.limit * shape, result);
  }
  return M::select(M::is_nan(value), rule.if_missing, result);
}

// A rule, and the column of the samples that it reads.
template <class Real>
struct ColumnRule {
  int column;
  InputRule<Real> rule;
};

// How a raw number becomes a sample's: (value - offset) × gain. Only those from `least` to `most` are taken.
struct RawColumn {
  double offset;
  double gain;
  double least;
  double most;
  bool takes_gaps;
};

}  // namespace kernfit::mlp
