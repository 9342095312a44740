// Lists rows of a grid of 10^11 points, then finds the point that best explains a measured reflectance curve.
//
//   parameter_sweep examples/data [DEVICE]
#include <cstdio>
#include <kernfit/kernfit.hpp>

namespace {

void print_point(const std::vector<kernfit::Axis>& axes, const std::vector<double>& values) {
  for (std::size_t at = 0; at < axes.size(); ++at) std::printf(" %s=%g", axes[at].name.c_str(), values[at]);
  std::printf("\n");
}

void list_rows(std::vector<kernfit::Axis> axes) {
  axes.push_back({"q", 0, 0.0243, 10});
  const kernfit::Grid grid(axes);
  kernfit::write_grid(grid, {.from = grid.size() - 1000}, "last_rows.csv");
  std::printf("Wrote last_rows.csv. Row %llu is", static_cast<unsigned long long>(grid.size() - 1));
  print_point(axes, grid.point(grid.size() - 1));
}

// With n and musp from 0 the model has poles and NaNs, which the sweep passes over.
void find_best(const std::vector<kernfit::Axis>& axes, const std::filesystem::path& folder, const std::string& device) {
  const kernfit::Table measured = kernfit::read_table(folder / "reflectance.csv");
  const kernfit::Formula reflectance = kernfit::Formula::read(folder / "reflectance.formula");
  const kernfit::FitResult result = kernfit::fit(measured, reflectance, axes, {.polish = false, .compute = {device}});
  const kernfit::GridPoint& best = result.grid.best[0];
  std::printf("Swept on %s in %.3f s. Point %llu has the least cost, %.6g:", result.device.c_str(),
              result.seconds.sweep, static_cast<unsigned long long>(best.index), best.cost);
  print_point(axes, best.values);

  const kernfit::GridRows rows{
      .from = best.index * measured.rows(), .count = measured.rows(), .model = reflectance, .data = &measured};
  kernfit::write_grid(kernfit::Grid(axes), rows, "best_rows.csv");
  std::printf("Wrote best_rows.csv, with that point's model values and residuals.\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<kernfit::Axis> axes{{"rough", 0, 0.99, 100},
                                        {"n", 0, 0.99, 100},
                                        {"alpha", 0, 0.99, 100},
                                        {"musp", 0, 0.99, 100},
                                        {"mua", 0, 0.00693, 100}};
  list_rows(axes);
  find_best(axes, argc > 1 ? argv[1] : "examples/data", argc > 2 ? argv[2] : "auto");
} catch (const std::exception& error) {
  std::fprintf(stderr, "parameter_sweep: %s\n", error.what());
  return 1;
}
