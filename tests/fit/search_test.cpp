// A single fit finds the best minimum without ranges, and gives one answer where several tie.
#include <numbers>

#include "core/format.hpp"
#include "fit/curves.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using Truth = std::map<std::string, double>;

double value_of(const FitResult& result, const std::string& name) {
  return std::ranges::find(result.parameters, name, &FittedParameter::name)->value;
}

void expect_truth(const FitResult& result, const Truth& truth, double tolerance = 1e-6) {
  EXPECT_EQ(result.status, FitStatus::converged);
  EXPECT_EQ(result.parameters.size(), truth.size());
  for (const auto& [name, value] : truth)
    EXPECT_NEAR(value_of(result, name), value, tolerance * std::abs(value)) << name;
}

double bell(double x, double centre, double width) { return std::exp(-std::pow((x - centre) / width, 2) / 2); }

class Search : public BackEndTest {
 protected:
  static FitResult search(const Table& table, const std::string& formula, const std::vector<std::string>& axes = {}) {
    return fit_text(table, formula, axes, {.compute = compute()});
  }
};

TEST_P(Search, NeedsNoRangesAtAnyScale) {
  for (const auto& [time, height] : {std::pair{1.0, 1.0}, {1e-9, 1e12}, {3e7, -1e-20}}) {
    const auto decay = [time = time, height = height](double x) {
      return height * (3 * std::exp(-0.7 * x / time) + 1);
    };
    const FitResult result = search(make_curve(31, 0, 5 * time, decay), "y ~ a*exp(-b*x) + c");
    expect_truth(result, {{"a", 3 * height}, {"b", 0.7 / time}, {"c", height}});
    EXPECT_EQ(result.grid.points, 0);
    EXPECT_GE(result.starts_at_best, 6);
    EXPECT_GE(result.starts, result.starts_at_best);
  }
}

TEST_P(Search, TakesAnyMixOfBounds) {
  const Table table = make_curve(37, 100, 200, [](double x) { return 8 / (1 + std::exp(-(x - 163) / 4)) - 2; });
  for (const auto& axes : std::vector<std::vector<std::string>>{{"a=0:inf", "w=-inf:inf", "d=-inf:0"},
                                                                {"a=-1e6:1e6", "m=-1e6:1e6", "w=0:1e6", "d=-1e6:1e6"},
                                                                {"w=1,4,9", "d=-2"}}) {
    expect_truth(search(table, "y ~ a/(1 + exp(-(x - m)/w)) + d", axes), {{"a", 8}, {"m", 163}, {"w", 4}, {"d", -2}});
  }
}

TEST_P(Search, ReportsPeaksInRisingOrderWithPositiveWidths) {
  const auto peaks = [](double x) { return 1 + 2 * bell(x, 71, 3) + 5 * bell(x, 12, 2) + 3 * bell(x, 40, 6); };
  const FitResult result = search(make_curve(101, 0, 100, peaks),
                                  "y ~ b + a1*exp(-(x-c1)^2/(2*w1^2)) + a2*exp(-(x-c2)^2/(2*w2^2)) + "
                                  "a3*exp(-(x-c3)^2/(2*w3^2))");
  expect_truth(
      result,
      {{"b", 1}, {"a1", 5}, {"c1", 12}, {"w1", 2}, {"a2", 3}, {"c2", 40}, {"w2", 6}, {"a3", 2}, {"c3", 71}, {"w3", 3}});
  EXPECT_TRUE(result.rivals.empty());
}

TEST_P(Search, ReportsTheLowestAliasAndAWrappedPhase) {
  const Table table = make_curve(64, 0, 6.3, [](double x) { return -2 * std::sin(7 * x + 0.5); });
  const double phase = 0.5 - std::numbers::pi;
  expect_truth(search(table, "y ~ a*sin(w*x + p)"), {{"a", 2}, {"w", 7}, {"p", phase}});
  expect_truth(search(table, "y ~ a*sin(w*x + p)", {"w=0:1000", "p=0:6.2832"}),
               {{"a", 2}, {"w", 7}, {"p", phase + 2 * std::numbers::pi}});
}

TEST_P(Search, FindsAFrequencyAmongThousands) {
  const Table tone = make_curve(5001, 0, 10, [](double x) { return 2 * std::sin(1234.5 * x + 0.5); });
  expect_truth(search(tone, "y ~ a*sin(w*x + p)"), {{"a", 2}, {"w", 1234.5}, {"p", 0.5}});
  expect_truth(search(tone, "y ~ a*sin(x/T + p + 0.25)"), {{"a", 2}, {"T", 1 / 1234.5}, {"p", 0.25}});
  expect_truth(search(tone, "y ~ a*sin(w*x) + b*cos(w*x)"),
               {{"a", 2 * std::cos(0.5)}, {"w", 1234.5}, {"b", 2 * std::sin(0.5)}});
}

TEST_P(Search, ReportsTheFirstEpochAndTheLowestAliasOfASquare) {
  const Table wave =
      make_curve(81, 100, 120, [](double x) { return 3 * std::sin(2 * std::numbers::pi * (x - 102) / 3.3); });
  expect_truth(search(wave, "y ~ a*sin(2*pi*(x - t0)/P)"), {{"a", 3}, {"t0", 102}, {"P", 3.3}});
  const Table square = make_curve(64, 0, 6.3, [](double x) { return 1 + 2 * std::pow(std::cos(4 * x + 0.5), 2); });
  expect_truth(search(square, "y ~ a*cos(w*x + p)^2 + c"), {{"a", 2}, {"w", 4}, {"p", 0.5}, {"c", 1}});
}

TEST_P(Search, TurnsTheTermsOfOneAngleRoundTogether) {
  for (const double rate : {0.3, -0.1, 0.2}) {
    const Table chirp = make_curve(61, 0, 6, [&](double x) { return 3 * std::sin(2 * x + rate * x * x + 1); });
    expect_truth(search(chirp, "y ~ a*sin(w*x + k*x^2 + p)"), {{"a", 3}, {"w", 2}, {"k", rate}, {"p", 1}});
  }
}

TEST_P(Search, GoesOnWhileTheResidualsShowAPattern) {
  KERNFIT_NEEDS_OPTIMISED_BUILD();
  const Table table = make_curve(120, 0, 10, [](double x) { return 3 * std::sin(12.5 * x + 2 * std::sin(1.9 * x)); });
  expect_truth(search(table, "y ~ a*sin(w*x + b*sin(v*x))"), {{"a", 3}, {"w", 12.5}, {"b", 2}, {"v", 1.9}});
}

TEST_P(Search, PutsRatesInOrderWhereAnotherParameterMustFollow) {
  for (const double fast : {1.0, 2.0, 3.0}) {
    const Table dose = make_curve(
        25, 0, 12, [&](double x) { return fast / (0.5 * (fast - 0.2)) * (std::exp(-0.2 * x) - std::exp(-fast * x)); });
    expect_truth(search(dose, "y ~ ka/(v*(ka - ke))*(exp(-ke*x) - exp(-ka*x))"),
                 {{"ke", 0.2}, {"ka", fast}, {"v", 0.5}});
    const Table decay =
        make_curve(25, 0, 12, [&](double x) { return 2 * (std::exp(-0.2 * x) + 4 * std::exp(-fast * x)); });
    expect_truth(search(decay, "y ~ a*(exp(-k1*x) + r*exp(-k2*x))"), {{"a", 2}, {"k1", 0.2}, {"k2", fast}, {"r", 4}});
  }
}

TEST_P(Search, LosesNoRangeToAnOverflowOnTheWay) {
  const Table table = make_curve(40, 1e-3, 2, [](double x) { return 3 / std::tanh(900 * x); });
  expect_truth(search(table, "y ~ a*cosh(k*x)/sinh(k*x)", {"k=1:1e4"}), {{"a", 3}, {"k", 900}});
}

KERNFIT_ON_EACH_BACK_END(Search);

TEST(SearchLimits, FindsAFastToneInALongRecording) {
  KERNFIT_NEEDS_OPTIMISED_BUILD();
  const Table tone = make_curve(300'001, 0, 10, [](double x) { return 2 * std::sin(80'000 * x + 0.5); });
  expect_truth(fit_text(tone, "y ~ a*sin(w*x + p)", {}), {{"a", 2}, {"w", 80'000}, {"p", 0.5}});
}

TEST(SearchLimits, TakesSixtyParametersAndNoMore) {
  constexpr int terms = 30;
  // The other terms are linear, which takes far less searching.
  constexpr int decays = is_optimised ? terms : 2;
  const auto steps = [](double x) {
    const double fall = 0.1 * (1 + std::floor(x)) * (x - std::floor(x));
    return x < decays ? std::exp(-fall) * (2 + std::floor(x)) : 2 + std::floor(x) - fall;
  };
  const Table table = make_curve(4 * terms, 0.125, terms - 0.125, steps);
  std::string formula = "y ~ 0";
  Truth truth;
  for (int term = 0; term < terms; ++term) {
    const std::string fall = formatted("-k{0}*(x - {0})", term);
    formula += formatted(" + where({0} < x < {0} + 1, a{0}{1}, 0)", term, term < decays ? "*exp(" + fall + ")" : fall);
    truth[formatted("a{}", term)] = 2 + term;
    truth[formatted("k{}", term)] = 0.1 * (1 + term);
  }
  expect_truth(fit_text(table, formula, {}), truth);
  EXPECT_TRUE(fails_with<OptionError>("at most 60", [&] { fit_text(table, formula + " + extra", {}); }));
}

TEST(SearchNames, ASlipIsRefusedUnlessItIsDeclared) {
  Table table = make_curve(20, 0, 5, [](double x) { return 3 * std::exp(-x); });
  table.columns[1].name = "depth";
  EXPECT_TRUE(fails_with("Did you mean \"depth\"", [&] { fit_text(table, "y ~ a*exp(-x*dpeth)", {}); }));
  EXPECT_TRUE(fails_with("Did you mean \"tau\"", [&] { fit_text(table, "y ~ a*exp(-x/tua)", {"tau=0:9"}); }));
  EXPECT_TRUE(fails_with("reads no column", [&] { fit_text(table, "y ~ a*exp(-b*t)", {}); }));
  EXPECT_TRUE(fails_with("write exp(x)", [&] { fit_text(table, "y ~ a*e^(-b*x)", {}); }));
  expect_truth(fit_text(table, "y ~ a*exp(-x*dpeth)", {"dpeth=-inf:inf"}), {{"a", 3}, {"dpeth", 1}});
}

TEST(SearchNames, AGridNeedsFiniteRanges) {
  const Table table = make_curve(20, 0, 5, [](double x) { return x; });
  EXPECT_TRUE(fails_with<OptionError>("\"b\" needs a range",
                                      [&] { fit_text(table, "y ~ a*x^b", {"a=0:9"}, {.polish = false}); }));
}

TEST(SearchWarnings, AFactorBeyondADoubleGetsTheHintToSubtractTheOffset) {
  const Table table = make_curve(21, 2000, 2020, [](double x) { return 5 * std::exp(0.45 * (x - 2000)); }, 1);
  const FitResult result = fit_text(table, "y ~ a*exp(b*x)", {});
  const auto mentions = [&](const char* words) {
    return std::ranges::any_of(result.warnings,
                               [&](const std::string& text) { return text.find(words) != std::string::npos; });
  };
  EXPECT_TRUE(mentions("write (x - 2000)"));
  EXPECT_FALSE(mentions("kink"));
}

}  // namespace
}  // namespace kernfit::testing
