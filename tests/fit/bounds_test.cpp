// Branch and bound never loses a point that the plain sweep would keep.
#include <set>

#include "fit/curves.hpp"
#include "fit/problems.hpp"
#include "fit/random_fit.hpp"
#include "fit/search/grid/bounds/forecast.hpp"
#include "fit/search/grid/bounds/pruning.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using namespace fitting;

Route route_through(const Grid& grid, const std::vector<int>& axes) {
  Route route(grid);
  for (const int axis : axes) {
    while (route.shifts(route.depth())[axis] > 0) route.halve(axis);
  }
  return route;
}

class Bounds : public BackEndTest {
 protected:
  static std::unique_ptr<Frontier> frontier_for(const BoundProgram& program) {
    return is_on_gpu() ? make_gpu_frontier(program, list_devices().gpus[0]) : make_cpu_frontier(program, 2);
  }

  // The points whose bound does not show that they cost more than `threshold`.
  static std::set<u64> survivors(const BoundProgram& program, const Route& route, double threshold, u32 width) {
    const auto frontier = frontier_for(program);
    Pruning search(*frontier, route, route.box_of(0, 0), route.depth(), std::min(width, frontier->load(route)));
    std::set<u64> points;
    while (!search.is_done()) {
      if (search.has_leaves()) {
        for (const u64 point : search.take_leaves(width)) EXPECT_TRUE(points.insert(point).second);
      } else {
        search.step(program.limit_for(threshold));
      }
    }
    return points;
  }

  static void check_function(Op op);
};

// The axis t lists the model's values, so a cell must survive if it holds the operands that give its t. With s = 0 the
// model shows NaN, infinity and the sign of a zero.
void Bounds::check_function(Op op) {
  const std::string name(op == Op::power ? "pow" : name_of(op));
  const bool is_binary = arity(op) == 2;
  const std::string call = op == Op::divide ? "a/d/b" : name + (is_binary ? "(a/d, b)" : "(a/d)");
  std::vector<Axis> axes = axes_of({"t=0", "s=0,1", "d=1,-1,0,1e-3",
                                    "a=0,1e-300,1e-9,0.2,0.5,0.99,1,1.01,1.5707963267948966,2,3,3.2,4.8,27,720,1e17",
                                    "b=-3,-2,-0.5,0,0.375,1,2,7.25"});
  if (!is_binary) axes.pop_back();
  const Grid operands(axes);
  std::set<double> targets;
  std::vector<double> values;
  for (u64 index = 0; index < operands.size(); ++index) {
    const std::vector<double> at = operands.point(index);
    const double u = apply(op, at[3] / at[2], is_binary ? at[4] : 0);
    values.push_back(at[1] != 0 ? u : std::isnan(u) ? 7 : std::atan(1 / u));
    if (std::isfinite(values.back())) targets.insert(values.back());
  }
  axes[0].values.assign(targets.begin(), targets.end());
  const Problem problem = make_problem("u = " + call + "; y ~ where(s, u, where(u <= u, atan(1/u), 7)) - t", axes,
                                       make_curve(1, 0, 0, [](double) { return 0; }), {.loss = FitLoss::absolute});
  const Grid grid(axes);
  const Route route = route_through(grid, is_binary ? std::vector{0, 1, 4, 2, 3} : std::vector{0, 1, 2, 3});
  const std::set<u64> kept = survivors({problem, grid}, route, 0, 4000);
  EXPECT_EQ(kept.size() < grid.size() / 2, facts_of(op).trend != formula::Trend::unknown) << name;
  for (u64 index = 0; index < operands.size(); ++index) {
    if (!std::isfinite(values[index])) continue;
    const u64 target = std::distance(targets.begin(), targets.find(values[index]));
    ASSERT_TRUE(kept.contains(target * operands.size() + index))
        << name << " at " << ::testing::PrintToString(operands.point(index));
  }
}

TEST_P(Bounds, ContainEachFunctionsValues) {
  for (int op = static_cast<int>(Op::abs); op <= static_cast<int>(Op::lambertw); ++op)
    check_function(static_cast<Op>(op));
  for (const Op op : {Op::divide, Op::power, Op::atan2, Op::hypot, Op::min, Op::max}) check_function(op);
}

TEST_P(Bounds, LeaveTheBestPointsOfRandomFormulas) {
  std::size_t kept_points = 0;
  std::size_t all_points = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const RandomFit trial(700 + seed, seed % 2 == 1, 1 + static_cast<int>(seed % 5), 1 + seed % 11, 3000);
    const std::vector<double> costs = plain_costs(trial.model, trial.axes, trial.table, trial.options);
    const auto best = lowest(costs, trial.options.top);
    const double threshold = best.empty() ? INFINITY : costs[best.back()];
    const Problem problem = make_problem(trial.text, trial.axes, trial.table, trial.options);
    const Grid grid(trial.axes);
    const BoundProgram program(problem, grid);
    const Route route = forecast(program, grid, program.limit_for(threshold), 16, [] {}).route;
    const std::set<u64> kept = survivors(program, route, threshold, 7 + 29 * seed);
    for (u64 index = 0; index < costs.size(); ++index) {
      ASSERT_TRUE(kept.contains(index) || !std::isfinite(costs[index]) || costs[index] > threshold)
          << trial.text << " at " << index;
    }
    kept_points += kept.size();
    all_points += costs.size();
  }
  EXPECT_LT(kept_points, all_points / 4);
}

TEST_P(Bounds, AccountForEveryPointOfABoxAtEveryStep) {
  const Grid grid(axes_of({"a=0:1:13", "b=0:1:37", "c=0:1:5"}));
  const Problem problem = make_problem("y ~ a + b + c", grid.axes(), make_curve(2, 0, 1, [](double) { return 0; }), {});
  const BoundProgram program(problem, grid);
  const Route route = route_through(grid, {1, 2, 0});
  const auto frontier = frontier_for(program);
  frontier->load(route);
  const grid::Box box{{3, 5, 1}, {9, 30, 4}};
  Pruning search(*frontier, route, box, route.depth() - 2, 5);
  std::vector<grid::Box> taken;
  for (int step = 0; !search.is_done(); ++step) {
    if (search.has_leaves()) {
      for (const u64 leaf : search.take_leaves(7)) taken.push_back(search.box_of_leaf(leaf));
    } else {
      search.step(program.limit_for(INFINITY));
    }
    std::vector<grid::Box> parts = search.remaining();
    parts.insert(parts.end(), taken.begin(), taken.end());
    ASSERT_EQ(grid::points_in(parts), box.points());
    if (step % 16 > 0) continue;
    std::set<u64> points;
    for (const grid::Box& part : parts) {
      ASSERT_EQ(overlap(part, box), part);
      for (u64 at = 0; at < part.points(); ++at) points.insert(grid::index_within(grid, part, at));
    }
    ASSERT_EQ(points.size(), box.points());
  }
}

KERNFIT_ON_EACH_BACK_END(Bounds);

class BoundedSweep : public DeviceTest {};

// The grids are just large enough for a sweep to think of bounds.
TEST_P(BoundedSweep, MatchesNoPruneOnRandomFormulas) {
  KERNFIT_NEEDS_OPTIMISED_BUILD();
  for (const unsigned seed : {4, 6, 8, 12, 15}) {
    RandomFit trial(seed, seed % 3 == 2, 3 + static_cast<int>(seed % 2), 4, GetParam() == "cpu" ? 2e8 : 2e11);
    trial.options.compute = {GetParam(), GetParam() == "cpu" ? 1 : 0};
    const GridSearch pruned = fit(trial.table, Formula(trial.text), trial.axes, trial.options).grid;
    EXPECT_EQ(pruned.evaluated + pruned.ruled_out, pruned.points);
    trial.options.prune = false;
    trial.options.compute.threads = 0;
    const GridSearch plain = fit(trial.table, Formula(trial.text), trial.axes, trial.options).grid;
    EXPECT_EQ(plain.ruled_out, 0U);
    EXPECT_EQ(ranking(pruned), ranking(plain)) << trial.text;
  }
}

TEST_P(BoundedSweep, FindsTheBestOfAGridThatNothingCouldVisit) {
  const Table table = make_curve(12, 0, 4, [](double x) { return 3 * std::exp(-0.7 * x) + 0.25; }, 1e-4);
  const auto sweep = [&](const std::vector<Axis>& axes, bool prunes) {
    const FitOptions options{.prune = prunes, .polish = false, .compute = {GetParam()}};
    return fit(table, Formula("y ~ a*exp(-b*x) + c"), axes, options).grid;
  };
  const std::vector<Axis> axes = axes_of({"a=0:10:100001", "b=0.01:10:100001:log", "c=-5:5:100001"});
  const GridSearch whole = sweep(axes, true);
  EXPECT_EQ(whole.evaluated + whole.ruled_out, whole.points);
  EXPECT_GT(whole.ruled_out / 1000, whole.evaluated);

  std::vector<Axis> near = axes;
  const std::vector<u64> centre = grid::positions_of(Grid(axes), whole.best.at(0).index);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (u64 at = centre[axis] - 50; at <= centre[axis] + 50; ++at) near[axis].values.push_back(axes[axis].at(at));
  }
  EXPECT_TRUE(std::ranges::equal(whole.best, sweep(near, false).best, {}, &GridPoint::values, &GridPoint::values));
}

KERNFIT_ON_EACH_DEVICE(BoundedSweep);

}  // namespace
}  // namespace kernfit::testing
