#include "formula/ops/ranges.hpp"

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

template <Op Operation>
std::optional<Range> exact_range(Range a, Range b, Range c) {
  using enum Op;
  constexpr OpRow facts = row<Operation>;
  const bool is_inside = a.low > facts.domain.low + smallest && a.high < facts.domain.high;
  // clang-format off
  if constexpr (facts.trend == Trend::unknown) return std::nullopt;
  else if constexpr (Operation == floor) return provided(std::floor(a.low - smallest) == std::floor(a.high + smallest), at_corners(floor, a));
  else if constexpr (facts.trend == Trend::valley) return provided(is_inside, at_corners(Operation, absolute(a)));
  else if constexpr (facts.trend != Trend::own_rule) return provided(is_inside, at_corners(Operation, a));
  else if constexpr (is_comparison(Operation)) return provided(a.high < b.low - smallest || b.high < a.low - smallest, at_corners(Operation, a, b));
  else if constexpr (Operation == abs) return absolute(a);
  else if constexpr (Operation == sin || Operation == cos) return provided(magnitude(a) < largest_angle, {-1, 1});
  else if constexpr (Operation == tan) return provided(magnitude(a) < std::numbers::pi / 2, at_corners(tan, a));
  else if constexpr (Operation == sqrt) return provided(a.low >= 0, at_corners(sqrt, a));
  else if constexpr (Operation == divide) return provided(avoids_zero(b), at_corners(divide, a, b));
  // A base that underflows to zero changes little if the exponent is not small.
  else if constexpr (Operation == power) return provided(a.low > smallest || (a.low >= 0 && b.low >= 0.4), at_corners(power, a, b));
  else if constexpr (Operation == atan2) return provided(avoids_zero(a) || b.low > smallest, {-std::numbers::pi, std::numbers::pi});
  else if constexpr (Operation == hypot) return at_corners(hypot, absolute(a), absolute(b));
  // A condition that is worked out on the device is a comparison, and has been judged as one.
  else if constexpr (Operation == where) return hull(b, c);
  else if constexpr (Operation == fma) return at_corners(add, at_corners(multiply, a, b), c);
  else {
    static_assert(facts.arity == 0 || Operation == negate || Operation == add || Operation == subtract || Operation == multiply ||
                  Operation == chain || Operation == min || Operation == max, "this operation needs a rule for its range");
    return at_corners(Operation, a, b);
  }
  // clang-format on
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
  static constexpr auto rules = for_each_op([]<Op Operation> { return &exact_range<Operation>; });
  const std::optional<Range> range = rules[static_cast<int>(op)](widened(0), widened(1), widened(2));
  return range && fits_f32(*range) ? range : std::nullopt;
}

}  // namespace kernfit::formula
