// Times a sweep, and prints the median as JSON. The time covers planning, tables, uploads, the screen and the scoring.
//
//   bench_sweep DEVICE RUNS DATA FORMULA_TEXT AXIS...
#include <algorithm>
#include <cstdio>

#include "core/format.hpp"
#include "kernfit/kernfit.hpp"

int main(int argc, char** argv) try {
  using namespace kernfit;
  if (argc < 6) throw OptionError("usage: bench_sweep DEVICE RUNS DATA FORMULA_TEXT AXIS...");
  const Table table = read_table(argv[3]);
  std::vector<Axis> axes;
  for (int word = 5; word < argc; ++word) axes.push_back(Axis::parse(argv[word]));
  const auto run = [&] { return fit(table, Formula(argv[4]), axes, {.polish = false, .compute = {argv[1]}}); };

  const FitResult first = run();
  std::vector<double> times(std::stoul(argv[2]));
  std::ranges::generate(times, [&] { return run().seconds.sweep; });
  std::ranges::sort(times);
  const GridPoint& best = first.grid.best[0];
  std::puts(
      formatted(
          R"({{"seconds": {}, "first_seconds": {}, "compile_seconds": {:.2f}, "index": {}, "cost": {}, "f32": {}}})",
          times.at(times.size() / 2), first.seconds.sweep, first.seconds.compile, best.index, best.cost,
          first.grid.precision == Precision::f32)
          .c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_sweep: %s\n", error.what());
  return 1;
}
