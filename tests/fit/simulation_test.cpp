// States, conv and interp at given parameters, against closed forms and plain loops.
#include <numbers>

#include "core/format.hpp"
#include "fit/curves.hpp"
#include "fit/model/model.hpp"
#include "fit/model/simulation/maths/simulator.hpp"
#include "fit/model/simulation/scalars.hpp"
#include "fit/problems.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using Numbers = std::vector<double>;

Table table_of(const std::map<std::string, Numbers>& columns) {
  Table table;
  for (const auto& [name, values] : columns) table.columns.push_back(Column::of_numbers(name, values));
  if (!columns.contains("y")) table.columns.push_back(Column::of_numbers("y", Numbers(table.rows(), 1)));
  return table;
}

Numbers spaced(double first, double last, std::size_t count) {
  Numbers values(count);
  for (std::size_t at = 0; at < count; ++at) values[at] = Axis{"", first, last, count}.at(at);
  return values;
}

Numbers mapped(Numbers values, const std::function<double(double)>& rule) {
  std::ranges::transform(values, values.begin(), rule);
  return values;
}

// A model whose parameters are a, b, c and so on.
struct Simulated {
  Simulated(const std::string& text, const Table& table, Numbers given, const FitOptions& options = {})
      : values(std::move(given)), problem(make_problem(text, axes(), table, options)) {
    problem.tolerance = fitting::simulation::final_tolerance;
  }

  std::vector<Axis> axes() const {
    std::vector<Axis> all;
    for (char name = 'a'; all.size() < values.size(); ++name) all.push_back(Axis::unbounded({name}));
    return all;
  }
  Numbers curve() const { return fitting::Model(problem).curve(values); }
  Numbers slopes(int parameter) const {
    Numbers all;
    fitting::Model(problem, {parameter})
        .for_each_block(values, {0, problem.rows()}, [&](const fitting::Model::Block& block) {
          all.insert(all.end(), block.slopes(0), block.slopes(0) + block.count);
        });
    return all;
  }

  Numbers values;
  fitting::Problem problem;
};

void expect_close(const Numbers& found, const Numbers& expected, double part) {
  ASSERT_EQ(found.size(), expected.size());
  const double size = std::ranges::max(mapped(expected, [](double value) { return std::abs(value); }));
  for (std::size_t row = 0; row < found.size(); ++row)
    EXPECT_NEAR(found[row], expected[row], part * size) << "row " << row;
}

void expect_slopes_match_differences(Simulated model) {
  model.problem.tolerance = 1e-10;
  for (int at = 0; at < std::ssize(model.values); ++at) {
    SCOPED_TRACE(at);
    const double value = model.values[at];
    const double step = 1e-5 * value;
    model.values[at] = value + step;
    Numbers differences = model.curve();
    model.values[at] = value - step;
    std::ranges::transform(differences, model.curve(), differences.begin(),
                           [&](double up, double down) { return (up - down) / (2 * step); });
    model.values[at] = value;
    expect_close(model.slopes(at), differences, 1e-4);
  }
}

void expect_model(const std::string& text, const Numbers& values, const Numbers& times,
                  const std::function<double(double)>& rule) {
  SCOPED_TRACE(text);
  const Simulated model(text, table_of({{"t", times}}), values);
  expect_close(model.curve(), mapped(times, rule), 3e-8);
  expect_slopes_match_differences(model);
}

TEST(Integration, MatchesClosedForms) {
  const Numbers times = spaced(0, 9, 13);
  expect_model("dG/dt = -a*G; dC/dt = a*G - b*C; G(0) = c; y ~ C", {1.5, 0.3, 7e-9}, times,
               [](double t) { return 7e-9 * 1.5 / 1.2 * (std::exp(-0.3 * t) - std::exp(-1.5 * t)); });
  expect_model("dx/dt = v; dv/dt = -a^2*x; x(0) = b; y ~ x", {3, 2}, times,
               [](double t) { return 2 * std::cos(3 * t); });
  expect_model("dN/dt = a*N*(1 - N/b); N(-1) = 1; y ~ N", {2, 1e6}, times,
               [](double t) { return 1e6 / (1 + (1e6 - 1) * std::exp(-2 * (t + 1))); });
  expect_model("dx/dt = a; x(0.3) = 1; y ~ x", {2}, {0.1 + 0.2, 1}, [](double t) { return 1 + 2 * (t - 0.3); });
  expect_model("dx/dt = a*t^7; y ~ x", {8}, times, [](double t) { return std::pow(t, 8); });
  expect_model("dS/dt = 0; dI/dt = -a*I; S(0) = 9 - I(0); I(0) = b; y ~ S*I", {1, 2}, times,
               [](double t) { return 14 * std::exp(-t); });
}

TEST(Integration, KeepsTheDigitsOfAStateThatIsFarBelowItsPeakOrTheOthers) {
  const Numbers times = spaced(0, 10, 4);
  expect_model("dx/dt = -a*x; x(0) = 1; y ~ log(x)", {2}, times, [](double t) { return -2 * t; });
  expect_model("dx/dt = a*x*cos(t); dw/dt = 0*x; x(0) = 1e-6; w(0) = 1e4; y ~ x*w", {3}, times,
               [](double t) { return 0.01 * std::exp(3 * std::sin(t)); });
}

TEST(Integration, FollowsADecayThroughThirtyDecadesAndATankUntilItIsDry) {
  const Numbers times = spaced(0, 70, 8);
  expect_model("dx/dt = -a*x; x(0) = 1e9; y ~ log(x/1e9)", {1}, times, [](double t) { return -t; });
  expect_model("dh/dt = -a*h^b; h(0) = 1; y ~ h", {0.06, 0.3}, times,
               [](double t) { return std::pow(std::max(1 - 0.042 * t, 0.0), 1 / 0.7); });
  // Only rounding is left of this speed in the end.
  expect_model("dx/dt = v; dv/dt = -2*(x - a) - 3*v; y ~ x", {5}, times,
               [](double t) { return 5 * (1 - 2 * std::exp(-t) + std::exp(-2 * t)); });
  expect_model("dA/dt = -a*A; dB/dt = -dA/dt; A(0) = 5; y ~ B - dB/dt", {0.1}, times,
               [](double t) { return 5 - 5.5 * std::exp(-0.1 * t); });
}

TEST(Integration, TakesStiffSystemsInFewSteps) {
  // The explicit method alone would need a hundred million.
  expect_model("dx/dt = -1e8*(x - a*sin(t)) + a*cos(t); y ~ x", {2}, spaced(0, 3, 5),
               [](double t) { return 2 * std::sin(t); });
  const Table table = table_of({{"t", {0.4, 40, 4e3, 4e5, 4e9}}});
  const std::string robertson = "du/dt = -a*u + b*v*w; dv/dt = a*u - b*v*w - c*v^2; dw/dt = c*v^2; u(0) = 1; y ~ ";
  expect_close(Simulated(robertson + "u + v + w", table, {0.04, 1e4, 3e7}).curve(), Numbers(5, 1), 1e-12);
  expect_slopes_match_differences({robertson + "log(v)", table, {0.04, 1e4, 3e7}});
}

TEST(Integration, FindsTheSlopesOfASystemAtRest) {
  const Numbers times = spaced(0, 5, 6);
  const Simulated model("dx/dt = a - 300*x; x(0) = 2; y ~ x", table_of({{"t", times}}), {600});
  expect_close(model.slopes(0), mapped(times, [](double t) { return -std::expm1(-300 * t) / 300; }), 1e-6);
}

TEST(Integration, ConservesTheInvariantOfPredatorsAndPrey) {
  const Simulated model(
      "dH/dt = (a - b*L)*H; dL/dt = (c*H - d)*L; H(0) = 30; L(0) = 4; y ~ c*H - d*log(H) + b*L - a*log(L)",
      table_of({{"t", spaced(0, 100, 7)}}), {0.5, 0.03, 0.02, 0.8});
  expect_close(model.curve(), Numbers(7, model.curve()[0]), 1e-7);
}

TEST(Integration, TakesRatesThatAreConstantsStatesOrAlike) {
  expect_model("dv/dt = a; dx/dt = v; dp/dt = v*t; dq/dt = v*t; dr/dt = v*t + p; y ~ x + p + 2*q + r", {1.5},
               spaced(0, 3, 7), [](double t) { return 1.5 * (t * t / 2 + 4 * t * t * t / 3 + t * t * t * t / 12); });
}

// Halving a step divides its error by 2 to the power of one more than the order, for the state and for its slope.
TEST(Integration, HasTheOrdersOfItsMethods) {
  using namespace fitting::simulation;
  const Simulated model("dx/dt = -a*x^2*cos(t + 0.5); x(0) = 1; y ~ x", table_of({{"t", {0}}}), {1.3});
  const Code code = model.problem.dynamics->program_for({0}).code();
  const Conditions conditions = model.problem.dynamics->conditions_at(1, 1);
  const auto error_of = [&](bool is_stiff, double step, int part) {
    Numbers memory(Interpreter<Scalars>::memory_for(code));
    Interpreter<Scalars> machine(code, memory.data());
    Simulator(machine, conditions, [](int) { return 1.3; }, false).seek(0);
    evaluate_rates(machine, 0.0, code.layout.values, work_at(machine, 0));
    is_stiff ? static_cast<void>(StiffStep(machine, 0.0, step).run(true, step))
             : explicit_step(machine, 0.0, step, step);
    const double turn = std::sin(step + 0.5) - std::sin(0.5);
    const double x = 1 / (1 + 1.3 * turn);
    return std::abs(machine[work_at(machine, work_end) + part] - (part == 0 ? x : -x * x * turn));
  };
  for (const int part : {0, 1}) {
    EXPECT_GT(std::log2(error_of(false, 0.02, part) / error_of(false, 0.01, part)), 5.6);
    EXPECT_GT(std::log2(error_of(true, 0.02, part) / error_of(true, 0.01, part)), 4.7);
  }
}

TEST(Jumps, AreNotSkippedHoweverBrief) {
  const Numbers times{0, 1000};
  expect_model("dx/dt = a*(t > 400 & t <= 400.01); y ~ x", {3}, times, [](double t) { return t > 0 ? 0.03 : 0; });
  expect_model("dx/dt = a*max(0, 1 - abs(t - 77)); y ~ x", {3}, times, [](double t) { return t > 0 ? 3 : 0; });
  expect_model("dx/dt = a*(t - 24*floor(t/24) < 0.5); y ~ x", {3}, times, [](double t) { return t > 0 ? 63 : 0; });
  expect_model("dx/dt = a*exp(-(t - 600)^2); y ~ x", {1}, times,
               [](double t) { return t > 0 ? std::sqrt(std::numbers::pi) : 0; });
}

TEST(Jumps, HaveSlopesInTheirTimes) {
  const Numbers times = spaced(0, 8, 9);
  expect_model("dx/dt = where(t < b, a, 0) - c*x; y ~ x", {2, 3.3, 0.5}, times, [](double t) {
    return 4 * -std::expm1(-0.5 * std::min(t, 3.3)) * std::exp(-0.5 * std::max(t - 3.3, 0.0));
  });
  expect_model("dx/dt = where(x < b, a, c); y ~ x", {2, 5, 0.25}, times,
               [](double t) { return t < 2.5 ? 2 * t : 5 + (t - 2.5) / 4; });
  expect_model("dh/dt = where(h > 0, -a*sqrt(h), 0); h(0) = b; y ~ h", {1.1, 9}, times,
               [](double t) { return std::pow(std::max(3 - 0.55 * t, 0.0), 2); });
}

TEST(Doses, FollowTheirRowsMeasurementAndNeedNone) {
  const double gap = NAN;
  const Table table =
      table_of({{"t", {6, 0, 2, 2.5, 2, 4}}, {"amount", {gap, 10, gap, 4, gap, 4}}, {"y", {1, 1, 1, gap, 1, 1}}});
  const Simulated model("dA/dt = -a*A; A += b*amount; y ~ A", table, {0.3, 0.5});
  const auto left = [](double amount, double time) { return 0.5 * amount * std::exp(-0.3 * time); };
  expect_close(model.curve(),
               {0, left(10, 2), left(10, 2), left(10, 4) + left(4, 1.5), left(10, 6) + left(4, 3.5) + left(4, 2)},
               1e-8);
  expect_slopes_match_differences(model);
  expect_slopes_match_differences({"dA/dt = 1 - a*A; A -= b*A*amount/20; y ~ A", table, {0.3, 0.5}});
}

TEST(MeasuredInputs, AreLinearBetweenTheirValuesAndLevelBeyond) {
  const double gap = NAN;
  const Table table = table_of({{"t", {0, 1, 2, 3, 3, 4, 6}}, {"u", {gap, 2, gap, 6, 1, 1, gap}}});
  expect_close(Simulated("dx/dt = a*u; y ~ x", table, {1}).curve(), {0, 2, 5, 10, 10, 11, 13}, 1e-9);
  const Simulated delayed("dx/dt = interp(t - b, t, u) - a*x; y ~ x", table, {1e-12, 0.5});
  expect_close(delayed.curve(), {0, 2, 4.25, 8.25, 8.25, 11.5, 13.5}, 1e-9);
  expect_slopes_match_differences({"dx/dt = interp(t - b, t, u) - a*x; y ~ x", table, {0.7, 0.4}});
}

TEST(Series, StartAfreshWithTheirOwnColumns) {
  const Table table =
      table_of({{"id", {1, 2, 2, 1}}, {"t", {1, 1, 2, 2}}, {"x0", {5, 7, 7, 5}}, {"heat", {1, 2, 2, 1}}});
  const Simulated model("dx/dt = -a*heat*x; x(0) = x0; y ~ x", table, {0.5}, {.series = "id"});
  expect_close(model.curve(), {5 * std::exp(-0.5), 5 * std::exp(-1), 7 * std::exp(-1), 7 * std::exp(-2)}, 1e-8);
}

TEST(Failures, GiveNoNumberEvenThroughAComparison) {
  const Table table = table_of({{"t", {0.5, 3}}});
  for (const char* text : {"dx/dt = a*x^2; x(0) = 1; y ~ x > 0", "dx/dt = -a*sign(x); x(0) = 1; y ~ x > 0"}) {
    const Numbers curve = Simulated(text, table, {1}).curve();
    EXPECT_EQ(curve[0], 1);
    EXPECT_TRUE(std::isnan(curve[1])) << text;
  }
}

Numbers convolved(const Numbers& f, const Numbers& g) {
  Numbers sums(f.size());
  for (std::size_t i = 0; i < f.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) sums[i] += f[j] * g[i - j];
  }
  return sums;
}

TEST(Convolution, MatchesAPlainLoopByRecurrenceOrNot) {
  const Numbers even = spaced(0.5, 9, 301);
  const Numbers uneven = mapped(even, [](double t) { return t + 0.01 * std::sin(t); });
  const Numbers g = make_curve(even.size(), 0, 1, [](double) { return 1; }, 0.5).columns[2].numbers;
  const auto check = [&](const std::string& f, const Numbers& times, bool is_plain,
                         const std::function<double(double)>& rule) {
    for (const std::string& text : {"y ~ conv(" + f + ", g)", "y ~ conv(g, " + f + ")"}) {
      SCOPED_TRACE(text);
      const Simulated model(text, table_of({{"t", times}, {"g", g}}), {2, 0.7});
      EXPECT_EQ(model.problem.dynamics->has_plain_convolution(), is_plain);
      expect_close(model.curve(), convolved(mapped(times, rule), g), 1e-12);
      expect_slopes_match_differences(model);
    }
  };
  const auto decays = [](double t) { return 2 * (std::exp(-t / 0.7) - std::pow(2, 1 - t)) + 3; };
  check("a*(exp(-t/b) - 2^(1 - t)) + 3", even, false, decays);
  check("a*(exp(-t/b) - 2^(1 - t)) + 3", uneven, true, decays);
  check("a*exp(-t^b)", even, true, [](double t) { return 2 * std::exp(-std::pow(t, 0.7)); });
}

TEST(Convolution, TakesStatesOtherConvolutionsAndRowsThatAreNotFitted) {
  const Numbers times = spaced(0, 4, 21);
  const Numbers g = mapped(times, [](double t) { return t * std::exp(-3 * t); });
  const Numbers decay = mapped(times, [](double t) { return std::exp(-0.7 * t); });
  const Numbers twice = convolved(convolved(decay, g), mapped(times, [](double t) { return std::exp(-2 * t); }));
  const Simulated model("dx/dt = -a*x; x(0) = 1; y ~ conv(conv(x, g), exp(-b*t))", table_of({{"t", times}, {"g", g}}),
                        {0.7, 2}, {.where = "t > 1.1"});
  expect_close(model.curve(), {twice.begin() + 6, twice.end()}, 1e-8);
  expect_slopes_match_differences(model);
}

TEST(Lookup, IsAsNumpysWithASlopeInItsShift) {
  const double gap = NAN;
  const Table table = table_of({{"x", {-5, 1.5, 2.5, 4.5, 9}}, {"xs", {4, 0, 2, gap, gap}}, {"ys", {0, 1, 5, 3, gap}}});
  const Simulated model("y ~ b*interp(x - a, xs, ys)", table, {1, 2});
  expect_close(model.curve(), {2, 4, 8, 2.5, 0}, 1e-15);
  expect_slopes_match_differences(model);
}

class SimulatedStack : public BackEndTest {
 protected:
  // From starts near the truth. Each row of `truths` gives a curve.
  void expect_recovery(const std::string& text, const Table& table, const std::vector<Numbers>& truths) const {
    Numbers numbers;
    for (const Numbers& truth : truths)
      std::ranges::copy(Simulated(text, table, truth).curve(), std::back_inserter(numbers));
    const Array stack(view_of(numbers.data(), {std::ssize(truths), static_cast<std::int64_t>(table.rows())}),
                      is_on_gpu() ? 0 : on_host);
    StackFitter fitter(table, Formula(text), axes_of({"a=1e-3:1e6:log"}),
                       {.start = {{"a", 1}, {"b", 1}}, .compute = compute()});
    const Table maps = maps_table(fitter.fit({stack}));
    for (std::size_t curve = 0; curve < truths.size(); ++curve) {
      EXPECT_NEAR(maps.column("value_a").numbers[curve] / truths[curve][0], 1, 1e-5) << curve;
      EXPECT_NEAR(maps.column("value_b").numbers[curve] / truths[curve][1], 1, 1e-5) << curve;
    }
    // No lane may feel its neighbours.
    EXPECT_EQ(maps_table(fitter.fit({.curves = stack, .chunk = 2})).column("cost").numbers,
              maps.column("cost").numbers);
  }
};

TEST_P(SimulatedStack, GivesEachLaneItsOwnStepsMethodAndJumps) {
  expect_recovery("dx/dt = a*(where(t < 2*b, 1, 0.5) - x); dw/dt = x - w; y ~ w + x",
                  table_of({{"t", {1e-4, 0.01, 0.5, 1, 4, 5}}}),
                  {{0.5, 1.1}, {3000, 1.2}, {2, 0.9}, {40, 1.3}, {1, 1.05}});
}

// On a GPU, threads share the slopes of the first, and the second's loops are too long to unroll.
TEST_P(SimulatedStack, TakesLongChainsOfStates) {
  for (const int states : {6, 18}) {
    std::string text = "dx1/dt = -a*x1; x1(0) = b";
    for (int at = 2; at <= states; ++at)
      text += formatted("; dx{0}/dt = {1}*a*(x{2} - x{0})", at, at == 3 ? 2000 : 4, at - 1);
    expect_recovery(formatted("{}; y ~ x1 + x{}", text, states), table_of({{"t", {0.5, 1, 2, 4, 6}}}),
                    {{0.8, 1.1}, {1.5, 2}, {1, 0.7}});
  }
}

TEST_P(SimulatedStack, ConvolvesWithAShiftedResponse) {
  const Numbers times = spaced(0, 12, 31);
  const Table table =
      table_of({{"t", times}, {"g", mapped(times, [](double t) { return std::exp(-(t - 3) * (t - 3)); })}});
  const std::vector<Numbers> truths{{0.5, 1.1}, {3, 0.7}, {2, 1.3}};
  expect_recovery("y ~ conv(exp(-t/a), interp(t - b, t, g))", table, truths);
  expect_recovery("y ~ conv(1/(a + t), interp(t - b, t, g))", table, truths);
}

KERNFIT_ON_EACH_BACK_END(SimulatedStack);

}  // namespace
}  // namespace kernfit::testing
