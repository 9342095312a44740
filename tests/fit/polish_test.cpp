// The polish reaches the best minimum, and says so only when it has.
#include "core/format.hpp"
#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

void expect_values(const FitResult& result, const std::vector<double>& values, double tolerance) {
  EXPECT_EQ(result.status, FitStatus::converged);
  for (std::size_t at = 0; at < values.size(); ++at) {
    EXPECT_NEAR(result.parameters.at(at).value, values[at], tolerance * std::abs(values[at]))
        << result.parameters[at].name;
  }
}

TEST(Polish, RecoversExactDataToRounding) {
  const Table table = make_curve(24, 0, 2, [](double x) { return 0.5 * std::exp(-x) + 2 * std::exp(-3 * x); });
  const FitResult result =
      fit_text(table, "y ~ a*exp(-b*x) + c*exp(-d*x)", {"a=0:9", "b=0.1:2:log", "c=0:9", "d=2:50:log"});
  expect_values(result, {0.5, 1, 2, 3}, 1e-11);
  EXPECT_LT(result.cost, 1e-28);
  EXPECT_TRUE(result.warnings.empty());
}

TEST(Polish, FindsAFrequencyAmongThousandsOfMinima) {
  const Table table = make_curve(300, 0, 40, [](double x) { return 2 * std::sin(17.3 * x + 1) + 5; }, 0.5);
  expect_values(fit_text(table, "y ~ a*sin(w*x + p) + c", {"w=0:23", "a=0:10", "p=0:6.3", "c=-20:20"}), {17.3}, 1e-3);
}

// The noise alone costs about rows × noise², and a fit that misses a term far more.
TEST(Polish, FindsEachOfFivePeaks) {
  const auto peaks = [](double x) {
    double sum = 1;
    for (const double centre : {9, 33, 48, 71, 88})
      sum += (2 + centre / 20) * std::exp(-(x - centre) * (x - centre) / 2);
    return sum;
  };
  std::string formula = "y ~ c";
  std::vector<std::string> axes{"c=-5:5"};
  for (const std::string peak : {"0", "1", "2", "3", "4"}) {
    formula += formatted(" + a{0}*exp(-(x - m{0})^2/(2*s{0}^2))", peak);
    axes.insert(axes.end(), {"a" + peak + "=0:20", "m" + peak + "=0:100", "s" + peak + "=0.1:10"});
  }
  EXPECT_LT(fit_text(make_curve(300, 0, 100, peaks, 0.1), formula, axes).cost, 4);
}

TEST(Polish, FindsANarrowPeakInALongTable) {
  const int end = is_optimised ? 1000 : 150;
  const Table table =
      make_curve(20 * end, 0, end, [](double x) { return 1 + 10 * std::exp(-std::pow((x - 127.6) / 0.15, 2)); }, 0.5);
  const std::vector<std::string> axes{formatted("m=0:{}", end), "s=0.05:10:log", "a=0:20", "c=-5:5"};
  expect_values(fit_text(table, "y ~ a*exp(-((x - m)/s)^2) + c", axes), {127.6}, 1e-3);
}

TEST(Polish, LeavesASaddleAndAPlateau) {
  const Table table = make_curve(20, 0.1, 2, [](double x) { return 4 * std::exp(-x); });
  EXPECT_LT(fit_text(table, "y ~ a^2*exp(-x)", {}, {.start = {{"a", 0}}}).cost, 1e-20);
  expect_values(fit_text(table, "y ~ 4*exp(-b*x)", {}, {.start = {{"b", 1e5}}}), {1}, 1e-9);
}

TEST(Polish, LeavesTheBasinOfACoarseGridsBest) {
  const Table table = make_curve(80, 0, 8, [](double x) { return std::sin(7.5 * x); });
  const FitResult result = fit_text(table, "y ~ sin(w*x)", {"w=0:20:5"});
  expect_values(result, {7.5}, 1e-10);
  EXPECT_GT(result.grid.best[0].cost, 10);
}

TEST(Polish, StopsAtABound) {
  const Table table = make_curve(20, 0, 2, [](double x) { return 3 * std::exp(-x); });
  for (const char* axis : {"b=1.5:4", "b=4:1.5:9:log"}) {
    const FitResult result = fit_text(table, "y ~ a*exp(-b*x)", {axis, "a=0:9"});
    expect_values(result, {1.5}, 0);
    EXPECT_TRUE(result.parameters[0].at_bound);
    EXPECT_FALSE(result.parameters[1].at_bound);
    EXPECT_TRUE(has_note(result.warnings, "b is at its lower bound"));
  }
  expect_values(fit_text(table, "y ~ a*exp(-b*x)", {"a=0:2.3", "b=0:4"}), {2.3}, 0);
}

TEST(Polish, CopesWithAnInfiniteSlope) {
  const Table table = make_curve(20, 0, 2, [](double x) { return 3 * std::sqrt(x); });
  expect_values(fit_text(table, "y ~ sqrt(a*x)", {}, {.start = {{"a", 0}}}), {9}, 1e-10);
  expect_values(fit_text(table, "y ~ a*x^b", {"a=0:9", "b=0:2"}), {3, 0.5}, 1e-10);
}

TEST(Polish, CallsAMinimumWithNoSlopeConverged) {
  const FitResult result = fit_text(make_curve(20, 0, 2, [](double x) { return -x; }), "y ~ a^2*x", {"a=-1:2.3:10"});
  EXPECT_EQ(result.status, FitStatus::converged);
  EXPECT_NEAR(result.parameters[0].value, 0, 1e-6);
}

TEST(Polish, AdmitsToStallingAtTheEdgeOfTheDomain) {
  const FitResult result = fit_text(make_curve(9, 1, 2, [](double) { return -1; }), "y ~ sqrt(x - a)", {"a=-3:3"});
  EXPECT_EQ(result.status, FitStatus::stalled);
  EXPECT_NEAR(result.parameters[0].value, 1, 1e-6);
}

TEST(Polish, PlacesAJumpBetweenTheRightRows) {
  const Table table = make_curve(20001, 0, 1, [](double x) { return x < 0.61803 ? 1 : 3; }, 0.05);
  const FitResult result = fit_text(table, "y ~ where(x < c, a, b)", {"c=0:1:7", "a=0:9", "b=0:9"});
  EXPECT_NEAR(result.parameters[0].value, 0.618025, 0.000025);
  EXPECT_TRUE(has_note(result.warnings, "c only moves a jump"));
}

TEST(Polish, HoldsListedValues) {
  const Table table = make_curve(20, 1, 2, [](double x) { return 3 * std::pow(x, 2.1); });
  const FitResult result = fit_text(table, "y ~ a*x^n + c", {"n=1,2,5", "c=0", "a=0:9"});
  expect_values(result, {2, 0}, 0);
  EXPECT_TRUE(result.parameters[0].held);
  EXPECT_FALSE(result.parameters[0].standard_error);
  EXPECT_EQ(result.degrees_of_freedom, 18U);
  EXPECT_TRUE(has_note(result.warnings, "n takes only its listed values"));
}

TEST(Polish, StartsWhereItIsToldWithoutASearch) {
  const Table table = make_curve(20, 0, 2, [](double x) { return 4 * x; });
  const FitResult result = fit_text(table, "y ~ a^2*x", {}, {.start = {{"a", -50}}});
  expect_values(result, {-2}, 1e-12);
  EXPECT_EQ(result.grid.points, 0U);
  EXPECT_TRUE(
      fails_with<OptionError>("rules out", [&] { fit_text(table, "y ~ a*x", {"a=0:1"}, {.start = {{"a", 2}}}); }));
  EXPECT_TRUE(fails_with("at the start", [&] { fit_text(table, "y ~ log(a)", {}, {.start = {{"a", -1}}}); }));
}

TEST(Polish, MinimisesEachLoss) {
  Table table = make_curve(5, 0, 4, [](double) { return 0; });
  table.columns[2].numbers = {0, 2, 3, 7, 100};
  expect_values(fit_text(table, "y ~ a", {"a=0:99"}, {.loss = FitLoss::absolute}), {3}, 1e-7);
  // 2 and 3 are within 2.5 of the answer. Of the rest, two pull up and one down, each with 2.5: 2a - 5 = 2.5.
  expect_values(fit_text(table, "y ~ a", {"a=0:99"}, {.loss = FitLoss::huber, .huber_delta = 2.5}), {3.75}, 1e-7);
  const FitResult counts = fit_text(table, "y ~ a", {"a=0:99"}, {.loss = FitLoss::poisson});
  expect_values(counts, {22.4}, 1e-8);
  EXPECT_NEAR(error_of(counts, 0), std::sqrt(22.4 / 5), 1e-7);
  double deviance = 0;
  for (const double count : {2, 3, 7, 100}) deviance += 2 * count * std::log(count / 22.4);
  EXPECT_NEAR(counts.cost, deviance, 1e-9);
}

TEST(Polish, IgnoresOutliersUnderARobustLoss) {
  Table table = make_curve(41, 0, 4, [](double x) { return 3 * std::exp(-0.7 * x); });
  for (const int row : {5, 17, 30}) table.columns[2].numbers[row] += 9;
  expect_values(fit_text(table, "y ~ a*exp(-b*x)", {"a=0:20", "b=0:5"}, {.loss = FitLoss::absolute}), {3, 0.7}, 1e-7);
  expect_values(fit_text(table, "y ~ a*exp(-b*x)", {"a=0:20", "b=0:5"}, {.loss = FitLoss::huber, .huber_delta = 1e-3}),
                {3, 0.7}, 1e-3);
}

TEST(Polish, GivesTheSameBitsOnAnyThreadCount) {
  const Table table = make_curve(30, 0, 3, [](double x) { return std::exp(-x) * std::cos(4 * x); }, 0.05);
  const auto run = [&](int threads) {
    return fit_text(table, "y ~ a*exp(-b*x)*cos(w*x)", {"a=0:5", "b=0:5", "w=0:9"}, {.compute = {"cpu", threads}});
  };
  const FitResult one = run(1);
  const FitResult all = run(0);
  EXPECT_EQ(one.grid.points, all.grid.points);
  for (std::size_t at = 0; at < 3; ++at) EXPECT_EQ(one.parameters[at].value, all.parameters[at].value);
}

}  // namespace
}  // namespace kernfit::testing
