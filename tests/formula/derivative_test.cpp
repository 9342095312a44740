// What is worked out from a graph: slopes, stable forms, linear parameters and ranges.
#include "formula/derivative.hpp"

#include <gtest/gtest.h>

#include <random>

#include "formula/difference.hpp"
#include "formula/ops/ranges.hpp"
#include "formula/run/evaluator.hpp"
#include "formula/stable.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::formula {
namespace {

Binding bound(const std::string& text) {
  return bind_names(parse(text, Dialect::formula), {"a", "b", "c"}, {}, Sides::model);
}

double value_at(const Graph& graph, NodeId root, const std::vector<double>& values) {
  Evaluator evaluator(graph, root, values.size());
  evaluator.set_parameters(values);
  return evaluator.on_all_rows({}, 1)[0];
}

double slope_at(const std::string& text, int input, const std::vector<double>& values) {
  Binding binding = bound(text);
  return value_at(binding.graph, differentiate(binding.graph, binding.model(), {input})[0], values);
}

TEST(StableForm, EqualsTheFormulaAndGoesOnWhereThatOverflows) {
  // With each, its value at a = 900 and b = 30. The third is erfcx(30), from its asymptotic series.
  const std::vector<std::pair<std::string, double>> cases{
      {"cosh(a)/sinh(a)", 1},       {"b*exp(a)/(1 + exp(a))", 30},         {"exp(a)*erfc(b)", 0.018795888861416751},
      {"log(1 + exp(a)) - b", 870}, {"sinh(a - 1)/cosh(a)", std::exp(-1)}, {"sqrt(exp(a))*exp(-15*b)", 1}};
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-4, 4);
  for (const auto& [text, far_value] : cases) {
    Binding binding = bound(text);
    const NodeId stable = stabilise(binding.graph, binding.model());
    EXPECT_NEAR(value_at(binding.graph, stable, {900, 30, 0}), far_value, 1e-12 * far_value) << text;
    for (int trial = 0; trial < 50; ++trial) {
      const std::vector values{uniform(random), uniform(random), 0.0};
      const double plain = value_at(binding.graph, binding.model(), values);
      EXPECT_NEAR(value_at(binding.graph, stable, values), plain, 1e-12 * std::abs(plain)) << text;
    }
  }
}

TEST(Difference, EqualsTheFormulaAndKeepsItsDigitsInTheTail) {
  // With each, its value at a = 50, b = 0.25 and c = 7.
  const double tail = std::exp(-50);
  const std::vector<std::pair<std::string, double>> cases{
      {"c - c*(1/(1 + exp(-a)))", 7 * tail},
      {"1 - exp(a)/(exp(a) + b)", 0.25 * tail},
      {"c - c*(b + (1 - b)/(1 + exp(-a)))", 5.25 * tail},
      {"1 - (b + (1 - b)*(1 - exp(-a)))", 0.75 * tail},
      {"1 - 0.5*(1 + erf(c))", std::erfc(7) / 2},
      {"0.5 + erf(-c)/2", std::erfc(7) / 2},
      {"1 - erfc(-c)/2", std::erfc(7) / 2},
      {"c*(1 + tanh(-a/2))/2", 7 * tail},
      {"1 - exp(-exp(-a))", tail},
      {"1 - 2^(-exp(-a))", std::log(2) * tail},
      {"c - c*(-expm1(-a))", 7 * tail},
      {"c - c/(1 + exp(-a))", 7 * tail},
      {"c - c*(1/3 + 2/3*0.5*(1 + erf(c)))", 7 * std::erfc(7) / 3},
      {"c - c*(b + (1 - b)*0.5*(1 + erf(c)))", 2.625 * std::erfc(7)},
      {"1 - (b + (1 - b)*(1 + erf(c))/2)", 0.375 * std::erfc(7)},
      {"1 - 2/(1 + exp(-a))", -1}};
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(0.1, 2);
  for (const auto& [text, far_value] : cases) {
    Binding binding = bound(text);
    const NodeId precise = without_cancellation(binding.graph, binding.model());
    EXPECT_NEAR(value_at(binding.graph, precise, {50, 0.25, 7}) / far_value, 1, 1e-12) << text;
    for (int trial = 0; trial < 50; ++trial) {
      const std::vector values{uniform(random), uniform(random), uniform(random)};
      EXPECT_NEAR(value_at(binding.graph, precise, values), value_at(binding.graph, binding.model(), values), 1e-13)
          << text;
    }
  }
}

TEST(Derivative, MatchesFiniteDifferences) {
  std::vector<std::string> texts{"a^b",
                                 "a^-3 * b",
                                 "a/b/a^2",
                                 "atan2(a, b)",
                                 "min(a, b) * max(a, b^2)",
                                 "abs(a - 1) - b",
                                 "where(a < b, a*b, b)",
                                 "acosh(1 + a*b)",
                                 "hypot(a, b)*sign(a)",
                                 "voigt(a, b, a*b)",
                                 "z = (a + 1j*b)^b; abs(tanh(sqrt(z)) + 1/z)"};
  for (int op = static_cast<int>(Op::abs); op <= static_cast<int>(Op::lambertw); ++op) {
    if (static_cast<Op>(op) != Op::acosh) texts.push_back(std::string(name_of(static_cast<Op>(op))) + "(a*b)");
  }
  for (const std::string& text : texts) {
    for (const int input : {0, 1}) {
      const auto shifted = [&](double shift) {
        std::vector values{0.4, 0.9, 0.0};
        values[input] += shift;
        const Binding binding = bound(text);
        return value_at(binding.graph, binding.model(), values);
      };
      EXPECT_NEAR(slope_at(text, input, {0.4, 0.9, 0}), (shifted(1e-6) - shifted(-1e-6)) / 2e-6, 1e-7) << text;
    }
  }
}

TEST(Derivative, IsZeroWhereZeroMeetsInfinity) {
  EXPECT_EQ(slope_at("c^a", 0, {0.5, 0, 0}), 0);
  EXPECT_EQ(slope_at("sqrt(a*c)", 0, {2, 0, 0}), 0);
  EXPECT_EQ(slope_at("1/(1 + exp(a))", 0, {1000, 0, 0}), 0);
  EXPECT_EQ(slope_at("1/(1 + (a/c)^b)", 1, {2, 1.5, 0}), 0);
  EXPECT_EQ(slope_at("where(a > 0, a, log(-a))", 0, {2, 0, 0}), 1);
}

TEST(Graph, SharesEqualSubexpressions) {
  const Binding binding = bound("exp(a*b) + exp(b*a)");
  EXPECT_EQ(binding.graph.needed_by(binding.model()).size(), 5U);
}

TEST(Graph, FindsTheLargestLinearSet) {
  const auto linear = [](const std::string& text) {
    const Binding binding = bound(text);
    return linear_inputs(binding.graph, binding.model(), {0, 1, 2});
  };
  EXPECT_EQ(linear("a*exp(b) - c/2"), (std::vector{0, 2}));
  EXPECT_EQ(linear("a*(b + 2*c)"), (std::vector{1, 2}));
  EXPECT_EQ(linear("a^2 + 1/b + where(c > 0, c, 1)"), std::vector<int>());
}

TEST(Ranges, HoldEverySampledValueWhenTheyAreTame) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-3, 3);
  for (int number = static_cast<int>(Op::negate); number < op_count; ++number) {
    const auto op = static_cast<Op>(number);
    int tame = 0;
    for (int trial = 0; trial < 400; ++trial) {
      std::array<Range, 3> ranges{};
      std::array<double, 3> values{};
      for (int slot = 0; slot < 3; ++slot) {
        const auto [low, high] = std::minmax({uniform(random), uniform(random)});
        ranges[slot] = {low, high};
        values[slot] = std::lerp(low, high, std::abs(uniform(random)) / 3);
      }
      const std::optional<Range> range = tame_range(op, ranges);
      if (!range) continue;
      ++tame;
      const double value = apply(op, values[0], values[1], values[2]);
      ASSERT_TRUE(value >= range->low && value <= range->high) << name_of(op);
    }
    EXPECT_EQ(tame > 10, facts_of(op).trend != Trend::unknown) << name_of(op);
  }
}

}  // namespace
}  // namespace kernfit::formula
