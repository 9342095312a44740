// Times a sweep, and prints the median as JSON. The time covers planning, bounds, tables, uploads, the screen and the
// scoring. METHOD is `fit`, or `screen` for the plain sweep, which leaves points early and tries no bounds.
//
//   bench_sweep DEVICE METHOD RUNS DATA FORMULA_TEXT AXIS...
#include <algorithm>
#include <cstdio>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/search/grid/screen/screening.hpp"
#include "kernfit/kernfit.hpp"

namespace {

using namespace kernfit;
using namespace kernfit::fitting;

struct Timing {
  GridSearch grid;
  FitResult::Seconds seconds;
};

Timing time_fit(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  FitResult result = fit(table, formula, axes, options);
  return {std::move(result.grid), result.seconds};
}

Timing time_screen(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                   const FitOptions& options) {
  Dataset data(table, formula, axes, options);
  const Problem problem = assemble(data, axes, options).problem;
  const Device device = choose_device(options.compute, {});
  const Stopwatch clock;
  const Grid grid(axes);
  const Probes probes(problem, grid);
  const Problem ordered = problem.with_rows(probes.row_order);
  Leaders leaders(problem, grid, options.top, device.threads);
  leaders.adopt(probes.points);
  Screening screening(ordered, grid, probes, options, device, leaders, [] {});
  for (std::vector boxes{grid::whole(grid)}; !boxes.empty(); boxes.pop_back()) {
    screening.pace().cut_piece(boxes, INFINITY);
    if (!screening.screen(boxes.back())) throw Error("this sweep cannot be done in one pass.");
  }
  const double compiling = screening.compile_seconds();
  return {{.evaluated = grid.size(), .best = leaders.best()},
          {.compile = compiling, .sweep = clock.seconds() - compiling}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 7) throw OptionError("usage: bench_sweep DEVICE METHOD RUNS DATA FORMULA_TEXT AXIS...");
  const auto method = std::string_view(argv[2]) == "screen" ? time_screen : time_fit;
  const Table table = read_table(argv[4]);
  std::vector<Axis> axes;
  for (int word = 6; word < argc; ++word) axes.push_back(Axis::parse(argv[word]));
  const auto run = [&] { return method(table, Formula(argv[5]), axes, {.polish = false, .compute = {argv[1]}}); };

  const Timing first = run();
  std::vector<double> times(std::stoul(argv[3]));
  std::ranges::generate(times, [&] { return run().seconds.sweep; });
  std::ranges::sort(times);
  const GridPoint& best = first.grid.best[0];
  std::puts(formatted(R"({{"seconds": {}, "first_seconds": {}, "compile_seconds": {:.2f}, "index": {}, "cost": {}, )"
                      R"("evaluated": {}}})",
                      times.at(times.size() / 2), first.seconds.sweep, first.seconds.compile, best.index, best.cost,
                      first.grid.evaluated)
                .c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_sweep: %s\n", error.what());
  return 1;
}
