// Times the batch's cost of a model with states at many points, and prints JSON. dynamics.py calls it.
//
//   bench_costs DEVICE DATA.csv FORMULA TOLERANCE POINTS.csv      (a column for each parameter)

#include <iostream>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/solve/engine.hpp"
#include "kernfit/kernfit.hpp"
#include "shape.hpp"

int main(int argc, char** argv) try {
  using namespace kernfit;
  namespace batch = fitting::batch;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const Table table = read_table(words.at(1));
  const Table points = read_table(words.at(4));
  std::vector<Axis> axes(points.columns.size());
  std::ranges::transform(points.columns, axes.begin(), [](const Column& own) { return Axis::unbounded(own.name); });
  const FitOptions options{.sigma = "1"};
  fitting::Dataset data(table, Formula(words[2]), axes, options);
  const fitting::Problem problem = assemble(data, axes, options).problem;
  const batch::Plan plan(problem, {problem, axes});

  batch::Pools pools{.size = static_cast<u32>(points.rows()), .is_in_order = true, .tolerance = std::stod(words[3])};
  for (std::size_t row = 0; row < points.rows(); ++row) {
    for (const int axis : plan.order()) pools.points.push_back(points.columns[axis].numbers[row]);
  }
  // A job keeps the best of its points, and also works out the slopes there, which is not counted. On a GPU it is a
  // warp.
  const u32 points_per_job = words[0] == "cpu" ? 64 : 1024;
  std::vector<batch::Job> jobs;
  for (u32 first = 0; first + points_per_job <= pools.size; first += points_per_job) jobs.push_back({0, 0, first});
  const auto engine = batch::make_engine<double>(plan, batch::Sigmas::column, choose_device({words[0]}, {}));
  batch::Batch& held = engine->hold({.count = 1});
  held.set_pools(pools);
  batch::Findings findings(plan.form().parameters);
  // The first is the warm-up.
  std::vector<double> seconds(6);
  for (double& time : seconds) {
    const Stopwatch clock;
    held.search(std::array{batch::Round{~u64{0}, 1, static_cast<int>(points_per_job), 0, true}}, jobs, false, findings);
    time = clock.seconds();
  }
  seconds.erase(seconds.begin());
  double least = INFINITY;
  for (std::size_t job = 0; job < jobs.size(); ++job) least = std::min(least, findings[job].cost);
  std::cout << formatted(R"({{"rate": {:.4g}, "least": {}}})",
                         static_cast<double>(jobs.size()) * points_per_job / bench::median(seconds), least)
            << '\n';
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_costs: %s\n", error.what());
  return 1;
}
