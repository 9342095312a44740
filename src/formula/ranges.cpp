#include "formula/ranges.hpp"

#include <algorithm>
#include <numbers>

namespace kernfit::formula {
namespace {

constexpr double largest = 1e36;
constexpr double smallest = 1e-30;
// Past this, an f32 angle is too coarse to reduce.
constexpr double largest_angle = 1e6;
// Well above the relative error of any f32 function that the screens use.
constexpr double slack = 1e-4;

double magnitude(Range range) { return std::max(-range.low, range.high); }
bool avoids_zero(Range range) { return range.low > smallest || range.high < -smallest; }
Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

// For an operation whose extremes lie at the corners.
Range at_corners(Op op, Range a, Range b = {}) {
  const auto [low, high] = std::minmax(
      {apply(op, a.low, b.low), apply(op, a.low, b.high), apply(op, a.high, b.low), apply(op, a.high, b.high)});
  return {low, high};
}

std::optional<Range> provided(bool is_tame, Range range) { return is_tame ? std::optional(range) : std::nullopt; }

std::optional<Range> exact_range(Op op, Range a, Range b, Range c) {
  if (is_comparison(op)) return provided(a.high < b.low - smallest || b.high < a.low - smallest, at_corners(op, a, b));
  switch (op) {
    case Op::abs: return absolute(a);
    case Op::cosh: return at_corners(op, absolute(a));
    case Op::sin:
    case Op::cos: return provided(magnitude(a) < largest_angle, {-1, 1});
    case Op::tan: return provided(magnitude(a) < std::numbers::pi / 2, at_corners(op, a));
    case Op::sqrt: return provided(a.low >= 0, at_corners(op, a));
    case Op::log:
    case Op::log10: return provided(a.low > smallest, at_corners(op, a));
    case Op::log1p: return provided(a.low > -1, at_corners(op, a));
    case Op::asin:
    case Op::acos:
    case Op::atanh: return provided(magnitude(a) < 1, at_corners(op, a));
    case Op::acosh: return provided(a.low > 1, at_corners(op, a));
    case Op::divide: return provided(avoids_zero(b), at_corners(op, a, b));
    // A base that underflows to zero changes little if the exponent is not small.
    case Op::power: return provided(a.low > smallest || (a.low >= 0 && b.low >= 0.4), at_corners(op, a, b));
    case Op::atan2: return provided(avoids_zero(a) || b.low > smallest, {-std::numbers::pi, std::numbers::pi});
    // A condition that is worked out on the device is a comparison, and has been judged as one.
    case Op::where: return hull(b, c);
    case Op::fma: return at_corners(Op::add, at_corners(Op::multiply, a, b), c);
    default: return at_corners(op, a, b);
  }
}

}  // namespace

Range absolute(Range range) { return {std::max({range.low, -range.high, 0.0}), magnitude(range)}; }

bool fits_f32(Range range) { return range.low >= -largest && range.high <= largest; }

std::optional<Range> tame_range(Op op, const std::array<Range, 3>& operands) {
  // The operands are widened, not the result: their rounding is what a cancellation magnifies.
  const auto widened = [&](int slot) {
    const auto [low, high] = operands[slot];
    return Range{low - slack * std::abs(low), high + slack * std::abs(high)};
  };
  const std::optional<Range> range = exact_range(op, widened(0), widened(1), widened(2));
  return range && fits_f32(*range) ? range : std::nullopt;
}

}  // namespace kernfit::formula
