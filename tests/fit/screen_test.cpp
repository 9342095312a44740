// Each back end's own costs, before the scorer has a chance to mend them.
#include "fit/search/grid/screen/screen.hpp"

#include "fit/curves.hpp"
#include "fit/problems.hpp"
#include "fit/random_fit.hpp"
#include "fit/search/grid/screen/margin.hpp"
#include "formula/ops/ranges.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using namespace fitting;

class Screens : public BackEndTest {
 protected:
  // By index, and NaN where the screen reports nothing.
  static std::vector<double> screen_all(const Problem& problem, const Grid& grid, const Plan& plan,
                                        Precision precision) {
    const Block block(plan, grid, problem.columns, grid::whole(grid));
    const auto screen = is_on_gpu() ? make_gpu_screen(plan, precision, list_devices().gpus[0], most_item_points)
                                    : make_cpu_screen(plan, precision, 2);
    const u32 items = screen->load(block).items;
    std::vector<Hit> hits;
    EXPECT_TRUE(screen->run({{items, 1}, 0, items, INFINITY, true, most_item_points}, hits));
    std::vector<double> costs(grid.size(), NAN);
    for (const Hit& hit : hits) EXPECT_TRUE(std::isnan(std::exchange(costs.at(block.index_of(hit)), hit.cost)));
    return costs;
  }

  static void check_function(Op op, Precision precision);
};

TEST_P(Screens, MatchThePlainCostsWhicheverAxesAreInner) {
  const std::vector<std::vector<int>> splits{{}, {0}, {2, 1}, {0, 1, 2}};
  for (unsigned seed = 0; seed < 16; ++seed) {
    const bool across_rows = seed % 8 >= 4;
    const Precision precision = seed < 8 ? Precision::f32 : Precision::f64;
    RandomFit trial(100 + seed, false, 3, across_rows ? 1024 + 37 * seed : 3 + seed, across_rows ? 150 : 5000);
    if (trial.options.loss == FitLoss::poisson) trial.options.loss = FitLoss::squares;
    SCOPED_TRACE(trial.text);
    std::vector<int> inner = splits[seed % 4];
    std::erase_if(inner, [&](int axis) { return trial.axes[axis].size() == 1; });
    const Problem problem = make_problem(trial.text, trial.axes, trial.table, trial.options);
    const Grid grid(trial.axes);
    // Where entries cost nothing, every table that can be made is.
    const Plan plan = plan_with(problem, grid, seed % 3 == 0 ? cpu_traits : ScreenTraits{1e-6, 16}, inner);
    const std::vector<double> expected = plain_costs(trial.model, trial.axes, trial.table, trial.options);
    const std::vector<double> costs = screen_all(problem, grid, plan, precision);
    const double tolerance = precision == Precision::f32 ? 1e-4 : 1e-12;
    for (std::size_t index = 0; index < costs.size(); ++index) {
      ASSERT_NEAR(costs[index], expected[index], tolerance * (expected[index] + static_cast<double>(problem.rows())));
    }
  }
}

// Sorted, so that a pack of ordinary values is not sent down the slow path by one that is not.
std::vector<double> operands_for(Precision precision) {
  std::vector<double> values{0, 1};
  const double decades = precision == Precision::f32 ? 30 : 308;
  for (int step = -156; step < 150; ++step) values.push_back(std::pow(10, step * decades / 150));
  for (int step = -350; step < 350; ++step) values.push_back(std::pow(1.02, step));
  for (int halvings = 0; halvings < 20; ++halvings)
    values.insert(values.end(), {1 - std::ldexp(0.1, -halvings), 1 + std::ldexp(0.1, -halvings)});
  for (double& value : values) value = precision == Precision::f32 ? static_cast<float>(value) : value;
  std::ranges::sort(values);
  return values;
}

// A cost has no sign, so the formula gives the result's positive part for each sign, and caps it to show infinity.
void Screens::check_function(Op op, Precision precision) {
  const bool is_single = precision == Precision::f32;
  const bool is_binary = arity(op) == 2;
  const double cap = is_single ? 0x1p122 : 0x1p1020;
  const std::string name(op == Op::power ? "pow" : name_of(op));
  const std::string text =
      "y ~ min(max(s*" + name + (is_binary ? "(a/d, b)" : "(a/d)") + ", 0), 2^" + (is_single ? "122)" : "1020)");
  std::vector<Axis> axes = axes_of({"s=-1,1", "d=-1,0,1", "a=0"});
  axes[2].values = operands_for(precision);
  if (is_binary) axes.push_back(Axis::parse("b=-3,-0.5,0,0.375,1,2,7.25"));
  const Problem problem =
      make_problem(text, axes, make_curve(1, 0, 0, [](double) { return 0; }), {.loss = FitLoss::absolute});
  const Grid grid(axes);
  const std::vector<double> costs = screen_all(problem, grid, plan_with(problem, grid, cpu_traits, {2}), precision);

  int checked = 0;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    const std::vector<double> at = grid.point(index);
    const double a = at[2] / at[1];
    const double b = is_binary ? at[3] : 0;
    // f32 is used only where it is tame.
    if (is_single && !(formula::fits_f32({a, a}) && tame_range(op, {{{a, a}, {b, b}}}))) continue;
    const double result = apply(op, a, b);
    const double allowed = std::isinf(result) ? 0
                           : is_single        ? 0x1p-23 * formula::error_of(op, a, result) + 1e-37
                                              : 0x1p-52 * formula::error_of(op, a, result) + 1e-307;
    if (std::isnan(result)) {
      ASSERT_TRUE(std::isnan(costs[index])) << name << " of " << a << ", " << b;
    } else {
      ASSERT_NEAR(costs[index], std::clamp(at[0] * result, 0.0, cap), allowed) << name << " of " << a << ", " << b;
    }
    ++checked;
  }
  EXPECT_EQ(checked > 500, !is_single || facts_of(op).trend != formula::Trend::unknown) << name;
}

TEST_P(Screens, KeepEachFunctionWithinItsStatedError) {
  for (const Precision precision : {Precision::f32, Precision::f64}) {
    SCOPED_TRACE(precision == Precision::f32 ? "f32" : "f64");
    for (int op = static_cast<int>(Op::abs); op <= static_cast<int>(Op::lambertw); ++op)
      check_function(static_cast<Op>(op), precision);
    for (const Op op : {Op::power, Op::atan2, Op::hypot, Op::min, Op::max}) check_function(op, precision);
  }
}

KERNFIT_ON_EACH_BACK_END(Screens);

int count_at(const Plan& plan, Stage stage) {
  const auto is_work = [&](const Instruction& step) { return step.stage == stage && arity(step.node.op) > 0; };
  return static_cast<int>(std::ranges::count_if(plan.program, is_work));
}

TEST(SweepPlanner, LeavesOneInstructionInsideInAnyOrderOfTheAxes) {
  std::vector<Axis> axes = axes_of({"a=0:1:100", "b=0:1:100", "c=1:2:100", "d=1:2:100"});
  const Table table = make_curve(10, 0, 1, [](double x) { return x; }, 0.1);
  do {
    const Problem problem = make_problem("y ~ a * exp(-b*x) * 3*c / (sqrt(c + d*x) + 1)", axes, table, {.sigma = "s"});
    for (const ScreenTraits& traits : {cpu_traits, gpu_traits}) {
      EXPECT_EQ(count_at(plan_sweep(problem, Grid(axes), traits), Stage::point_row), 1);
    }
  } while (std::ranges::next_permutation(axes, {}, &Axis::name).found);
}

TEST(SweepPlanner, KeepsTablesSmallForAHugeGrid) {
  const std::vector<Axis> axes = axes_of({"a=0:1:3e9", "b=0:1:3e9"});
  const Problem problem =
      make_problem("y ~ sin(a*x) * exp(b*x)", axes, make_curve(500, 0, 1, [](double x) { return x; }), {});
  const Grid grid(axes);
  const Plan plan = plan_sweep(problem, grid, cpu_traits);
  const std::vector<u64> counts = plan.blocks_for(grid::whole(grid).counts);
  const Block last(plan, grid, problem.columns, {{axes[0].count - counts[0], axes[1].count - counts[1]}, counts});
  for (std::size_t table = 0; table < plan.tables.size(); ++table) EXPECT_LE(last.table(table).size(), 1U << 20);
  EXPECT_EQ(last.index_of({last.lines() - 1, last.positions() - 1}), grid.size() - 1);
}

}  // namespace
}  // namespace kernfit::testing
