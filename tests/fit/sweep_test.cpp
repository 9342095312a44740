// The sweep returns what a plain f64 loop does.
#include "fit/curves.hpp"
#include "fit/random_fit.hpp"

namespace kernfit::testing {
namespace {

// Returns the precision that the screen used.
Precision expect_plain_result(const std::string& text, const PlainModel& model, const std::vector<Axis>& axes,
                              const Table& table, FitOptions options) {
  SCOPED_TRACE(text);
  options.polish = false;
  const std::vector<double> costs = plain_costs(model, axes, table, options);
  const std::vector<std::uint64_t> expected = lowest(costs, options.top);
  if (expected.empty()) {
    EXPECT_TRUE(fails_with("at every point", [&] { fit(table, Formula(text), axes, options); }));
    return Precision::f64;
  }
  Precision precision = Precision::f64;
  for (const bool prunes : {false, true}) {
    options.prune = prunes;
    options.compute.threads = prunes ? 0 : 1;
    const FitResult result = fit(table, Formula(text), axes, options);
    std::vector<std::uint64_t> indices;
    for (const GridPoint& point : result.grid.best) EXPECT_EQ(point.cost, costs.at(indices.emplace_back(point.index)));
    EXPECT_EQ(indices, expected);
    EXPECT_EQ(result.grid.evaluated + (prunes ? result.grid.ruled_out : 0), costs.size());
    precision = result.grid.precision;
  }
  return precision;
}

class RandomSweep : public ::testing::TestWithParam<std::tuple<std::string, unsigned>> {};

TEST_P(RandomSweep, MatchesAPlainLoop) {
  const auto [device, batch] = GetParam();
  if (device != "cpu") {
    KERNFIT_NEEDS_GPU();
  }
  constexpr std::array parameters{1, 2, 3, 4, 5, 12};
  constexpr std::array<std::size_t, 5> rows{5, 1, 37, 300, 1111};
  for (unsigned seed = 15 * batch; seed < 15 * (batch + 1); ++seed) {
    const int count = parameters.at(seed % parameters.size());
    const std::size_t size = count == 12 ? 7 : rows.at(seed % rows.size());
    RandomFit trial(seed, batch % 2 == 1, count, size, 2e5 / static_cast<double>(size + 20));
    trial.options.compute.device = device;
    expect_plain_result(trial.text, trial.model, trial.axes, trial.table, trial.options);
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomSweep, ::testing::Combine(::testing::Values("cpu", "cuda"), ::testing::Range(0U, 8U)),
                         [](const auto& test) {
                           return std::get<0>(test.param) + std::to_string(std::get<1>(test.param));
                         });

class Sweep : public DeviceTest {
 protected:
  // `model` takes a, b and x. The data comes from it.
  static Precision check(const std::string& text, const std::function<double(double, double, double)>& model,
                         const std::vector<std::string>& axes, std::pair<double, double> truth, const Table& rows,
                         FitOptions options = {}) {
    Table table = rows;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      table.columns[2].numbers[row] += model(truth.first, truth.second, table.columns[0].numbers[row]);
    }
    options.compute.device = GetParam();
    return expect_plain_result(
        text, [&](const auto& at) { return model(at[0], at[1], at[2]); }, axes_of(axes), table, options);
  }

  static Table noise(std::uint64_t rows, double low, double high, double size = 1e-3) {
    return make_curve(rows, low, high, [](double) { return 0; }, size);
  }
};

double decay(double a, double b, double x) { return a * std::exp(-b * x); }

TEST_P(Sweep, ScreensATameFormulaInF32) {
  EXPECT_EQ(check("y ~ a*exp(-b*x)", decay, {"a=0:5:201", "b=0:3:151"}, {2, 1}, noise(20, 0, 3)), Precision::f32);
  const auto peak = [](double a, double b, double x) { return std::exp(-((x - a) * (x - a)) / (2 * (b * b))); };
  EXPECT_EQ(check("y ~ exp(-(x - a)^2/(2*b^2))", peak, {"a=0:9:201", "b=0.05:3:151"}, {2, 1}, noise(20, 0, 9)),
            Precision::f32);
}

TEST_P(Sweep, SeesWhatOverflowsOnlyInF32) {
  const auto model = [](double a, double b, double x) { return std::log(1 + std::exp(a * b * x)); };
  EXPECT_EQ(check("y ~ log(1 + exp(a*b*x))", model, {"a=0:10:101", "b=0:10:97"}, {9.9, 9.7}, noise(8, 0, 0.95)),
            Precision::f64);
}

TEST_P(Sweep, SeesThroughCancellation) {
  const auto model = [](double a, double b, double x) { return (std::exp(a * b * x) - 1) / a; };
  check("y ~ (exp(a*b*x) - 1)/a", model, {"a=1e-9:1:90:log", "b=0.5:2:151"}, {1e-8, 1.3}, noise(9, 0, 1, 0));
  const auto line = [](double a, double b, double x) { return a + b * x; };
  check("y ~ a + b*x", line, {"a=-2e6:0:201", "b=0:2:201"}, {-1e6, 1}, noise(9, 1e6, 1e6 + 1));
}

TEST_P(Sweep, TellsApartValuesThatF32Cannot) {
  const auto model = [](double a, double b, double x) { return std::sin(b * (x - a)); };
  check("y ~ sin(b*(x - a))", model, {"a=1700000000:1700000003:301", "b=0.5:1.5:51"}, {1700000001.5, 1},
        noise(30, 1.7e9, 1.7e9 + 29));
  check("y ~ a*exp(-b*x)", decay, {"a=1:1.0000001:101", "b=1:1.0000001:101"}, {1.00000004, 1.00000007},
        noise(6, 0, 1, 0));
}

TEST_P(Sweep, TakesDataOfAnyScale) {
  check("y ~ a*exp(-b*x)", decay, {"a=0:5e-60:101", "b=0:3:91"}, {2e-60, 1}, noise(9, 0, 3, 1e-63));
  check("y ~ a*exp(-b*x)", decay, {"a=0:5e-25:101", "b=0:3:91"}, {2e-25, 1}, noise(9, 0, 3, 1e-28));
  check("y ~ a*exp(-b*x)", decay, {"a=0:5e25:101", "b=0:3:91"}, {2e25, 1}, noise(9, 0, 3, 1e22));
}

TEST_P(Sweep, PutsAJumpWhereTheScorerDoes) {
  const auto model = [](double a, double b, double x) { return std::abs(x - a) <= b ? 1.0 : 0.0; };
  for (const Precision precision : {Precision::mixed, Precision::f64}) {
    check("y ~ abs(x - a) <= b", model, {"a=0:3:31", "b=0:2:21"}, {1.1, 0.7}, noise(31, 0, 3),
          {.precision = precision});
  }
}

TEST_P(Sweep, KeepsAWholePowerWhole) {
  const auto model = [](double a, double b, double x) { return std::pow(-x, std::pow(a, b)); };
  check("y ~ (-x)^(a^b)", model, {"a=1:3:81", "b=0:4:81"}, {2, 3}, noise(5, 0.5, 1));
}

TEST_P(Sweep, FindsACostOfZeroThatFusingWouldMiss) {
  RandomFit trial(5396, true, 5, 2, 3e5 / 22);
  trial.options.compute.device = GetParam();
  expect_plain_result(trial.text, trial.model, trial.axes, trial.table, trial.options);
}

TEST_P(Sweep, BreaksTiesByIndex) {
  const auto product = [](double a, double b, double x) { return a * b * x; };
  check("y ~ a*b*x", product, {"a=-8:8:17", "b=-8:8:17"}, {2, 3}, noise(5, 1, 5));
  // More ties than any list holds.
  check("y ~ a*b*x", product, {"a=-1:1:3", "b=1:2:300007"}, {0, 1}, noise(2, 1, 2, 0));
}

TEST_P(Sweep, FindsANeedleOnAPlateau) {
  const auto peak = [](double a, double b, double x) { return std::exp(-(((x - a) / b) * ((x - a) / b))); };
  check("y ~ exp(-((x - a)/b)^2)", peak, {"a=-1000:1000:20001", "b=0.1:0.3:11"}, {0.5, 0.2}, noise(7, 0, 1));
}

TEST_P(Sweep, CutsALongAxisIntoBlocks) {
  check("y ~ a*exp(-b*x)", decay, {"a=2", "b=0:3:600011"}, {2, 2.9}, noise(3, 1, 3));
}

TEST_P(Sweep, TakesManyRows) {
  check("y ~ a*exp(-b*x)", decay, {"a=1.99:2.01:5", "b=0.99:1.01:7"}, {2, 1}, noise(200003, 0, 3, 0.1), {.top = 4});
}

TEST_P(Sweep, ReturnsMorePointsThanItProbes) {
  check("y ~ a*exp(-b*x)", decay, {"a=0:5:101", "b=0:3:91"}, {2, 1}, noise(5, 0, 3), {.top = 5000});
  check("y ~ a*exp(-b*x)", decay, {"a=0:5:11", "b=0:3:21"}, {2, 1}, noise(5, 0, 3), {.top = 5000});
}

TEST_P(Sweep, NeverLetsNanWin) {
  const Table zero = make_curve(2, 0, 1, [](double) { return 0; });
  const FitResult result = fit_text(zero, "y ~ (sqrt(p) - 1)^2", {"p=-1,0,1,2,3"}, {.compute = {GetParam()}});
  EXPECT_EQ(result.parameters[0].value, 1);
  EXPECT_EQ(result.grid.best.size(), 4U);
  EXPECT_TRUE(fails_with("NaN or infinite at every point",
                         [&] { fit_text(zero, "y ~ log(-p - x)", {"p=1:2"}, {.compute = {GetParam()}}); }));
}

TEST_P(Sweep, StopsWithTheBestSoFar) {
  int calls = 0;
  const FitOptions options{.compute = {GetParam()}, .on_progress = [&](const FitProgress&) { return ++calls < 3; }};
  const FitResult result =
      fit_text(noise(20, 0, 1), "y ~ a*sin(b*x + c)", {"a=0:1:1e6", "b=0:9:1e6", "c=0:6:1e6"}, options);
  EXPECT_EQ(result.status, FitStatus::interrupted);
  EXPECT_EQ(result.grid.points, 1'000'000'000'000'000'000U);
  EXPECT_LT(result.grid.evaluated + result.grid.ruled_out, result.grid.points);
  EXPECT_EQ(result.cost, result.grid.best.at(0).cost);
  EXPECT_EQ(result.grid.best[0].values, Grid(result.grid.axes).point(result.grid.best[0].index));
}

KERNFIT_ON_EACH_DEVICE(Sweep);

}  // namespace
}  // namespace kernfit::testing
