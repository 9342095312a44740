// Each interval rule, on each of the processor's instruction sets, against the scorer's own operation.
#include "formula/ops/intervals.hpp"

#include <numbers>
#include <random>

#include "fit/curves.hpp"
#include "fit/problems.hpp"
#include "fit/search/grid/bounds/cpu/rules.hpp"
#include "grid/box.hpp"

namespace kernfit::testing {
namespace {

using namespace fitting;
using formula::always_nan;
using formula::maybe_nan;
using formula::never_nan;
using Range = formula::Interval<double>;

// -0 comes before +0.
bool is_ordered(double a, double b) { return a < b || (a == b && std::signbit(a) >= std::signbit(b)); }

bool contains(const Range& range, double value) {
  if (std::isnan(value)) return range.nan != never_nan;
  return range.nan != always_nan && is_ordered(range.low, value) && is_ordered(value, range.high);
}

class Draws {
 public:
  // Often at or beside a place where some function has a pole, an edge or a turn.
  double number() {
    constexpr double pi = std::numbers::pi;
    constexpr std::array marks{0.0,      0.0,  1.0,   1.0,   2.0,    3.0,    0.5,  pi / 2,  pi,
                               2.5 * pi, 27.0, 709.8, 745.2, 5e-324, 1e-200, 1e17, 1.7e308, HUGE_VAL};
    double size = marks.at(random_() % marks.size());
    if (random_() % 2 == 0) size = std::exp((fraction() - 0.5) * std::array{3, 12, 80, 1400}.at(random_() % 4));
    if (random_() % 6 == 0) size = std::nextafter(size, random_() % 2 == 0 ? 0 : HUGE_VAL);
    return random_() % 2 == 0 ? size : -size;
  }

  Range range() {
    const double first = number();
    const auto kind = random_() % 4;
    const double near = first * (1 + std::exp(-30 * fraction()));
    const double second = kind == 0 ? first : kind == 1 ? near : number();
    const double nan = random_() % 8 > 0 ? never_nan : random_() % 2 == 0 ? maybe_nan : always_nan;
    return is_ordered(first, second) ? Range{first, second, nan} : Range{second, first, nan};
  }

  double within(const Range& range) {
    if (range.nan == always_nan || (range.nan == maybe_nan && random_() % 4 == 0)) return NAN;
    const double between = std::lerp(range.low, range.high, fraction());
    const double value = std::array{number(), number(), between, std::round(between), HUGE_VAL}.at(random_() % 5);
    if (!std::isnan(value) && contains(range, value)) return value;
    return random_() % 2 == 0 ? range.low : range.high;
  }

  double fraction() { return static_cast<double>(random_()) / 0x1p32; }

 private:
  std::mt19937 random_{1};
};

class IntervalRules : public ::testing::TestWithParam<Isa> {
 protected:
  static Range run(Op op, const std::array<Range, 3>& operands, BoundRule rule = BoundRule::plain) {
    std::array<cpu::Ranges, 4> ranges{};
    for (std::size_t at = 0; at < operands.size(); ++at) {
      std::ranges::fill(ranges[at].low, operands[at].low);
      std::ranges::fill(ranges[at].high, operands[at].high);
      std::ranges::fill(ranges[at].nan, operands[at].nan);
    }
    const cpu::BoundKernels kernels = dispatch_isa(GetParam(), []<Isa Set> { return cpu::bound_kernels_for<Set>(); });
    kernels.find_rule(op, rule)(ranges[0], ranges[1], ranges[2], ranges[3], {{0}, 1});
    return {ranges[3].low[1], ranges[3].high[1], ranges[3].nan[1]};
  }

  Draws draws;
};

std::string text_of(const Range& range) {
  return (::testing::Message() << " [" << range.low << ", " << range.high << "; " << range.nan << "]").GetString();
}

TEST_P(IntervalRules, ContainEverySampledValue) {
  // No scorer's graph holds `fma`.
  for (int code = static_cast<int>(Op::negate); code < static_cast<int>(Op::fma); ++code) {
    const auto op = static_cast<Op>(code);
    for (int trial = 0; trial < 1500 * arity(op); ++trial) {
      const auto [a, b, c] = std::array{draws.range(), draws.range(), draws.range()};
      const Range result = run(op, {a, b, c});
      ASSERT_TRUE(is_ordered(result.low, result.high)) << name_of(op) << text_of(a) << text_of(b) << text_of(result);
      for (int sample = 0; sample < 6; ++sample) {
        const double x = draws.within(a);
        const double y = draws.within(b);
        ASSERT_TRUE(contains(result, apply(op, x, y, draws.within(c))))
            << name_of(op) << " of " << x << ", " << y << " in" << text_of(a) << text_of(b) << text_of(result);
      }
    }
  }
}

TEST_P(IntervalRules, ContainASquareAndNothingBelowZero) {
  for (int trial = 0; trial < 3000; ++trial) {
    const Range operand = draws.range();
    const Range result = run(Op::multiply, {operand}, BoundRule::square);
    const double x = draws.within(operand);
    ASSERT_TRUE(contains(result, x * x) && result.low >= 0) << text_of(operand);
  }
}

TEST_P(IntervalRules, CloseInOnOneValue) {
  for (int code = static_cast<int>(Op::negate); code < formula::op_count; ++code) {
    const auto op = static_cast<Op>(code);
    for (int trial = 0; trial < 50 && facts_of(op).trend != formula::Trend::unknown; ++trial) {
      const double x = 4 * draws.fraction() - 2;
      const double y = 4 * draws.fraction() - 2;
      const Range result = run(op, {{{x, x, never_nan}, {y, y, never_nan}, {1, 1, never_nan}}});
      const double value = apply(op, x, y, 1);
      ASSERT_EQ(result.nan == always_nan, std::isnan(value)) << name_of(op) << " of " << x << ", " << y;
      ASSERT_FALSE(result.high - result.low > 1e-10 * (1 + value * value)) << name_of(op) << " of " << x << ", " << y;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, IntervalRules, ::testing::ValuesIn(supported_isas()),
                         [](const auto& test) { return std::string(isa_name(test.param)); });

TEST(Cells, HoldEveryValueOfTheirRun) {
  std::mt19937_64 random(2);
  for (const char* text :
       {"a=3,-1,0,7,2", "a=-1:1:1001", "a=5:-3:1000003", "a=1700000000:1700000001:1e12", "a=1e-300:1e300:1e15:log",
        "a=-7:-0.01:50001:log", "a=1:1.0000001:1e9:log", "a=-1e308:1e308:1e6", "a=-1:1:100001", "a=0:1e-310:20000"}) {
    const Grid grid(axes_of({text}));
    const Problem problem = make_problem("y ~ a", grid.axes(), make_curve(1, 0, 0, [](double) { return 0; }), {});
    const BoundProgram program(problem, grid);
    for (int trial = 0; trial < 5000; ++trial) {
      const u64 position = trial % 10 > 2 ? random() % grid.size() : (grid.size() - 1) * (trial % 10) / 2;
      const auto shift = static_cast<int>(random() % std::bit_width(grid.size()));
      const auto [low, high] =
          ends_of_cell(program.rulers[0], program.tables.data(), position >> shift << shift, shift);
      ASSERT_TRUE(contains({low, high, never_nan}, grid.axes()[0].at(position))) << text << " at " << position;
    }
  }
}

}  // namespace
}  // namespace kernfit::testing
