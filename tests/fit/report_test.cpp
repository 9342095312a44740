// Errors, measures of fit and warnings.
#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

// A line through five points, worked by hand: y = 0.6 + 0.8x, with a sum of squares of 3.6.
Table five_points() {
  Table table = make_curve(5, 1, 5, [](double) { return 0; });
  table.columns[2].numbers = {1, 3, 2, 5, 4};
  table.columns[3].numbers.assign(5, 2);
  return table;
}

FitResult fit_line(const Table& table, const FitOptions& options = {}) {
  return fit_text(table, "y ~ a + b*x", {"a=-50:50", "b=-50:50"}, options);
}

TEST(Report, MatchesALineWorkedByHand) {
  const FitResult result = fit_line(five_points(), {.profile = true});
  EXPECT_NEAR(result.cost, 3.6, 1e-12);
  EXPECT_NEAR(error_of(result, 0), std::sqrt(1.2 * 1.1), 1e-12);
  EXPECT_NEAR(error_of(result, 1), std::sqrt(0.12), 1e-12);
  EXPECT_NEAR(result.correlations[0][1], -3 / std::sqrt(11), 1e-12);
  EXPECT_NEAR(result.reduced_chi_square, 1.2, 1e-12);
  EXPECT_NEAR(result.r2, 0.64, 1e-12);
  EXPECT_NEAR(result.aic, 5 * std::log(0.72) + 4, 1e-12);
  EXPECT_EQ(result.sigma, SigmaUse::residuals);
  // Student's t for 3 degrees of freedom.
  EXPECT_NEAR(result.parameters[1].upper.value_or(NAN), 0.8 + 3.182446305 * std::sqrt(0.12), 1e-6);
  EXPECT_NEAR(result.parameters[1].lower.value_or(NAN), 0.8 - 3.182446305 * std::sqrt(0.12), 1e-6);
  EXPECT_NEAR(result.residuals.column("residual").numbers[1], 0.8, 1e-12);
}

TEST(Report, GivesAnExactFitItsCorrelations) {
  const FitResult result = fit_line(make_curve(5, 1, 5, [](double x) { return 2 * x + 1; }));
  EXPECT_NEAR(result.cost, 0, 1e-25);
  EXPECT_NEAR(error_of(result, 1), 0, 1e-12);
  EXPECT_NEAR(result.correlations[0][1], -3 / std::sqrt(11), 1e-12);
}

TEST(Report, TakesSigmaAsAbsoluteUnlessTold) {
  const FitResult absolute = fit_line(five_points(), {.sigma = "s"});
  EXPECT_NEAR(absolute.cost, 0.9, 1e-12);
  EXPECT_NEAR(error_of(absolute, 1), std::sqrt(0.4), 1e-12);
  EXPECT_NEAR(absolute.aic, 4.9, 1e-12);
  EXPECT_NEAR(error_of(fit_line(five_points(), {.sigma = "s", .relative_sigma = true}), 1), std::sqrt(0.12), 1e-12);
}

TEST(Report, WarnsOfSigmasThatMisstateTheScatterEitherWay) {
  const auto warns = [](double factor, bool is_relative) {
    Table table = make_curve(20, 1, 20, [](double x) { return x + (std::lround(x) % 2 == 0 ? 1 : -1); });
    table.columns[3].numbers.assign(20, 1 / std::sqrt(factor));
    return has_note(fit_line(table, {.sigma = "s", .relative_sigma = is_relative}).warnings, "--relative-sigma");
  };
  for (const double factor : {0.03, 30.0}) {
    EXPECT_TRUE(warns(factor, false));
    EXPECT_FALSE(warns(factor, true));
  }
  for (const double factor : {0.4, 1.0, 1.6}) EXPECT_FALSE(warns(factor, false));
}

TEST(Report, GivesErrorsForAValueOfZero) {
  const Table table = make_curve(20, -1, 1, [](double x) { return 1 + 0.01 * x * x * x; });
  const FitResult result = fit_text(table, "y ~ a + b*x^2", {"a=0:5", "b=-1:1"});
  EXPECT_NEAR(error_of(result, 0), 0.00154823, 5e-9);
  EXPECT_NEAR(error_of(result, 1), 0.00313749, 5e-9);
}

TEST(Report, MakesUpNoErrorsForParametersThatCannotBeToldApart) {
  const FitResult result = fit_text(five_points(), "y ~ a*b*x + c", {"a=0.1:5", "b=0.1:5", "c=-5:5"});
  EXPECT_TRUE(has_note(result.warnings, "a and b cannot be told apart"));
  EXPECT_FALSE(result.parameters[0].standard_error || result.parameters[1].standard_error);
  EXPECT_NEAR(error_of(result, 2), std::sqrt(1.2 * 1.1), 1e-9);
  EXPECT_TRUE(result.rivals.empty());
  EXPECT_EQ(result.status, FitStatus::converged);
}

TEST(Report, GivesNoErrorsWithoutSpareRows) {
  const FitResult result = fit_line(five_points(), {.where = "x < 3"});
  EXPECT_FALSE(result.parameters[0].standard_error);
  EXPECT_TRUE(has_note(result.warnings, "too few rows"));
}

TEST(Report, NamesARivalMinimum) {
  const Table table = make_curve(20, 0, 2, [](double x) { return 4 * x; }, 0.1);
  const FitResult result = fit_text(table, "y ~ (a - 1)^2*x", {"a=-3:4"});
  ASSERT_EQ(result.rivals.size(), 1U);
  EXPECT_NEAR(result.rivals[0].values[0], 2 - result.parameters[0].value, 1e-6);
  EXPECT_TRUE(has_note(result.warnings, "another minimum"));
  EXPECT_TRUE(fit_text(table, "y ~ (a - 1)^2*x", {"a=1:4"}).warnings.empty());
}

TEST(Report, ProfilesAreLopsidedWhereTheCostIs) {
  const FitResult slope = fit_line(five_points(), {.profile = true, .confidence = 0.9});
  const FitResult logarithm =
      fit_text(five_points(), "y ~ a + exp(b)*x", {"a=-50:50", "b=-1:3"}, {.profile = true, .confidence = 0.9});
  EXPECT_NEAR(std::exp(logarithm.parameters[1].upper.value_or(NAN)), slope.parameters[1].upper.value_or(NAN), 1e-6);
  EXPECT_FALSE(logarithm.parameters[1].lower);
}

TEST(Report, ErrorsCoverTheTruthAsOftenAsTheyShould) {
  using enum FitLoss;
  for (const auto& [loss, delta] : {std::pair{squares, 1.0}, {absolute, 1.0}, {huber, 0.1}, {huber, 1e-4}}) {
    int covered = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
      const Table table = make_curve(60, 0, 3, [](double x) { return 3 * std::exp(-x); }, 0.1, seed);
      const FitResult result =
          fit_text(table, "y ~ a*exp(-b*x)", {}, {.loss = loss, .huber_delta = delta, .start = {{"a", 2}, {"b", 2}}});
      EXPECT_EQ(result.status, FitStatus::converged) << seed;
      covered += std::abs(result.parameters[1].value - 1) < error_of(result, 1) ? 1 : 0;
    }
    EXPECT_NEAR(covered, 137, 20);
  }
}

TEST(Report, APoissonBackgroundOfZeroHasAnIntervalButNoError) {
  const Table table =
      make_curve(100, 0, 99, [](double x) { return std::round(30 * std::exp(-(x - 50) * (x - 50) / 8)); });
  const FitResult result = fit_text(table, "y ~ c + a*exp(-(x - 50)^2/8)", {"c=0:10", "a=0:99"},
                                    {.loss = FitLoss::poisson, .profile = true});
  EXPECT_TRUE(result.parameters[0].at_bound);
  EXPECT_FALSE(result.parameters[0].standard_error);
  // Each of the 89 empty rows adds 2c to a deviance that may rise by 3.84.
  EXPECT_NEAR(result.parameters[0].upper.value_or(NAN), 3.84 / (2 * 89), 0.002);
}

TEST(Report, DropsAndCountsRowsWithGapsButRefusesASigmaOfZero) {
  Table table = five_points();
  table.columns[2].numbers[1] = NAN;
  table.columns[3].numbers[1] = 0;
  const FitResult result = fit_line(table, {.sigma = "s"});
  EXPECT_EQ(result.rows, 4U);
  EXPECT_EQ(result.dropped_rows, 1U);
  table.columns[3].numbers[3] = 0;
  EXPECT_TRUE(fails_with("row 4, column \"s\": 0 is not a usable", [&] { fit_line(table, {.sigma = "s"}); }));
}

TEST(Report, UnixTimesFitWithTheirOffsetAndGetAHintWithout) {
  const Table plain = make_curve(50, 0, 49, [](double x) { return 3 * std::exp(-x / 12); }, 0.01);
  Table unix_times = plain;
  for (double& x : unix_times.columns[0].numbers) x += 1.7e9;
  const std::vector<std::string> axes{"a=0:10", "tau=1:100"};
  const FitResult expected = fit_text(plain, "y ~ a*exp(-x/tau)", axes);
  const FitResult result = fit_text(unix_times, "y ~ a*exp(-(x - 1700000000)/tau)", axes);
  EXPECT_EQ(result.cost, expected.cost);
  EXPECT_EQ(result.parameters[1].value, expected.parameters[1].value);
  EXPECT_TRUE(result.warnings.empty());
  EXPECT_TRUE(has_note(fit_text(unix_times, "y ~ a*exp(-x/tau)", axes).warnings, "(x - 1700000000)"));
  EXPECT_TRUE(fails_with("(x - 1700000000)", [&] { fit_text(unix_times, "y ~ a*exp(x/tau)", axes); }));
}

TEST(Report, PicksRowsByNumbersAndByText) {
  Table table = five_points();
  table.columns.push_back(Column::of_text("kind of row", {"A", "B", "A", "", "A"}));
  EXPECT_EQ(fit_line(table, {.where = "1 < x <= 4"}).residuals.column("x").numbers, (std::vector<double>{2, 3, 4}));
  const FitResult result = fit_line(table, {.where = "`kind of row` == 'A' and not x == 3 or y == 3"});
  EXPECT_EQ(result.residuals.column("x").numbers, (std::vector<double>{1, 2, 5}));
  EXPECT_EQ(result.dropped_rows, 0U);
  EXPECT_TRUE(fails_with("no row for which --where holds", [&] { fit_line(table, {.where = "x > 9"}); }));
  EXPECT_TRUE(fails_with("only be compared with text", [&] { fit_line(table, {.where = "`kind of row` < 'B'"}); }));
}

TEST(Report, KeepsRowsThatPassTheConditionDespiteAGap) {
  Table table = five_points();
  table.columns.push_back(Column::of_text("flag", {"", "bad", "", "A", ""}));
  table.columns.push_back(Column::of_numbers("t", {1, 9, NAN, NAN, 0}));
  table.columns.push_back(Column::of_numbers("blank", Numbers(5, NAN)));
  const auto rows_of = [&](const char* where) {
    const FitResult result = fit_line(table, {.where = where});
    EXPECT_EQ(result.dropped_rows, 0U) << where;
    EXPECT_FALSE(has_note(result.notes, "no row has")) << where;
    return result.residuals.column("x").numbers;
  };
  EXPECT_EQ(rows_of("flag != 'bad'"), (Numbers{1, 3, 4, 5}));
  EXPECT_EQ(rows_of("flag == ''"), (Numbers{1, 3, 5}));
  EXPECT_EQ(rows_of("flag == 'A' | t > 5"), (Numbers{2, 4}));
  EXPECT_EQ(rows_of("t != 9"), (Numbers{1, 3, 4, 5}));
  EXPECT_EQ(rows_of("t"), (Numbers{1, 2}));
  EXPECT_EQ(rows_of("t == t"), (Numbers{1, 2, 5}));
  EXPECT_EQ(rows_of("t & x > 0"), (Numbers{1, 2}));
  EXPECT_EQ(rows_of("blank != 'bad'"), (Numbers{1, 2, 3, 4, 5}));
}

TEST(Report, NamesAMisspeltOrUnusedName) {
  const auto fails = [](const char* part, const char* formula) {
    return fails_with<Error>(part, [&] { fit_text(five_points(), formula, {"a=0:1", "tau=1:2"}); });
  };
  EXPECT_TRUE(fails("Did you mean \"tau\"?\n    y ~ a*exp(-x/tua)\n                 ^^^", "y ~ a*exp(-x/tua)"));
  EXPECT_TRUE(fails("does not use the parameter \"tau\"", "y ~ a*x"));
  EXPECT_TRUE(fails("response holds the parameter \"a\"", "y/a ~ tau*x*a"));
  EXPECT_TRUE(fails("both a parameter and a definition", "tau = 2; y ~ a*tau"));
  EXPECT_TRUE(fails("row 1: the response, \"log(y - 1)\", has no finite", "log(y - 1) ~ a*x + tau"));
}

}  // namespace
}  // namespace kernfit::testing
