// Interval arithmetic that shows where a formula is tame enough for f32.
#pragma once

#include <array>
#include <optional>

#include "formula/ops/ops.hpp"

namespace kernfit::formula {

struct Range {
  double low = 0;
  double high = 0;
};

Range absolute(Range range);

// Whether f32 holds every value in the range, with room to spare. False if an end is NaN.
bool fits_f32(Range range);

// Holds the result of `op` on any operands in these ranges, in f32 as in f64. Unset if it might not fit f32, or if they
// might reach a jump, a pole or the edge of the domain, where the two precisions could part ways.
std::optional<Range> tame_range(Op op, const std::array<Range, 3>& operands);

}  // namespace kernfit::formula
