// Times the fit of many Gaussian spots of 5 × 5 pixels through the public API, and prints JSON. curves.py calls it.
//
//   bench_spots DEVICE SPOTS

#include <cmath>
#include <iostream>
#include <random>

#include "core/format.hpp"
#include "kernfit/kernfit.hpp"
#include "shape.hpp"

namespace kernfit::bench {
namespace {

constexpr int side = 5;

struct Spots {
  explicit Spots(std::int64_t count) : shape{count, std::int64_t{side} * side} {
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        grid.columns[0].numbers.push_back(x);
        grid.columns[1].numbers.push_back(y);
      }
    }
    std::mt19937_64 random(1);
    std::uniform_real_distribution<float> centre(1.5, 2.5);
    std::normal_distribution<float> noise(0, 5);
    for (std::int64_t spot = 0; spot < count; ++spot) {
      const double x0 = true_x.emplace_back(centre(random));
      const double y0 = centre(random);
      for (std::size_t at = 0; at < grid.rows(); ++at) {
        const double squared =
            std::pow(grid.columns[0].numbers[at] - x0, 2) + std::pow(grid.columns[1].numbers[at] - y0, 2);
        pixels.push_back(static_cast<float>(500 * std::exp(-squared / 2) + 10) + noise(random));
      }
    }
  }

  Shape shape;
  Table grid{{Column::of_numbers("x", {}), Column::of_numbers("y", {})}};
  std::vector<float> pixels;
  std::vector<float> true_x;
};

// The first call, which compiles, is the warm-up. Each time is that of a whole call. While its maps are held, the
// second call needs fresh memory for its own; the later ones use that again.
std::string time_fits(const Spots& spots, const ConstView& stack, const std::vector<Axis>& axes,
                      const FitOptions& options) {
  StackFitter fitter(spots.grid, Formula("z ~ a*exp(-((x-x0)^2+(y-y0)^2)/(2*s^2)) + b"), axes, options);
  const FitMaps maps = fitter.fit({stack});
  const double fresh_seconds = fitter.fit({stack}).seconds.total;
  std::vector<double> seconds(options.start.empty() ? 3 : 7);
  for (double& time : seconds) time = fitter.fit({stack}).seconds.total;

  const FitMaps::Parameter& x0 = *std::ranges::find(maps.parameters, "x0", &FitMaps::Parameter::name);
  const std::vector<float> values = Array(x0.value).values<float>();
  const std::vector<float> errors = Array(x0.standard_error).values<float>();
  double squares = 0;
  double covered = 0;
  for (std::size_t spot = 0; spot < values.size(); ++spot) {
    squares += std::pow(values[spot] - spots.true_x[spot], 2);
    covered += std::abs(values[spot] - spots.true_x[spot]) < errors[spot] ? 1 : 0;
  }
  const auto count = static_cast<double>(values.size());
  return formatted(R"({{"rate": {:.4g}, "fresh": {:.4g}, "rms": {:.5f}, "covered": {:.4f}, "compile": {:.2f}}})",
                   count / median(seconds), count / fresh_seconds, std::sqrt(squares / count), covered / count,
                   maps.seconds.compile);
}

void time_all(const std::string& device, std::int64_t count) {
  const Spots spots(count);
  const ConstView on_host = view_of(spots.pixels.data(), spots.shape);
  const FitOptions started{.start = {{"a", 400}, {"x0", 2}, {"y0", 2}, {"s", 1.2}, {"b", 15}}, .compute = {device}};
  std::cout << R"({"host": )" << time_fits(spots, on_host, {}, started);
  if (device != "cpu") std::cout << R"(, "resident": )" << time_fits(spots, Array(on_host, 0), {}, started);
  const std::vector<Axis> ranges{{"a", 0, 2000}, {"x0", 0, 4}, {"y0", 0, 4}, {"s", 0.5, 2}, {"b", -100, 100}};
  std::cout << R"(, "searched": )" << time_fits(spots, on_host, ranges, {.compute = {device}}) << "}\n";
}

}  // namespace
}  // namespace kernfit::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  kernfit::bench::time_all(words.at(0), std::stoll(words.at(1)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_spots: %s\n", error.what());
  return 1;
}
