// Makes a noisy image of tissue at ten spatial frequencies, then recovers its absorption and scattering maps and draws
// them.
//
//   reflectance_image examples/data/reflectance.formula maps.svg

#include <cmath>
#include <cstdio>
#include <kernfit/kernfit.hpp>
#include <random>

namespace {

constexpr int rows = 72;
constexpr int columns = 96;

// A vessel winds across the image, and a round lesion scatters less than the tissue about it.
double true_mua(int row, int column) {
  return 0.01 + 0.03 * std::exp(-std::pow((row - 24 - 9 * std::sin(column / 14.0)) / 4, 2));
}
double true_musp(int row, int column) { return std::hypot(row - 48, column - 62) < 15 ? 0.8 : 1.2 + 0.003 * column; }

std::vector<float> measure(const kernfit::Formula& model, const std::vector<double>& frequencies) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 0.004);
  std::map<std::string, double> values{{"n", 1.4}, {"alpha", 1}, {"rough", 0}};
  std::vector<float> image;
  image.reserve(frequencies.size() * rows * columns);
  for (int pixel = 0; pixel < rows * columns; ++pixel) {
    values["mua"] = true_mua(pixel / columns, pixel % columns);
    values["musp"] = true_musp(pixel / columns, pixel % columns);
    for (const double q : frequencies) {
      values["q"] = q;
      image.push_back(static_cast<float>(model.evaluate(values) + noise(random)));
    }
  }
  return image;
}

void compare(const kernfit::FitMaps::Parameter& found, double (*truth)(int, int)) {
  const std::vector<float> values = kernfit::Array(found.value).values<float>();
  double squares = 0;
  for (int pixel = 0; pixel < rows * columns; ++pixel)
    squares += std::pow(values[pixel] / truth(pixel / columns, pixel % columns) - 1, 2);
  std::printf("%s: RMS error %.1f%%\n", found.name.c_str(), 100 * std::sqrt(squares / (rows * columns)));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw kernfit::OptionError("name the formula's file, and the picture to write.");
  const kernfit::Formula model = kernfit::Formula::read(argv[1]);
  const std::vector<double> frequencies{0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3};
  const std::vector<float> image = measure(model, frequencies);

  std::vector<kernfit::Axis> axes;
  for (const char* text : {"mua=0.001:0.3:log", "musp=0.2:5:log", "n=1.4", "alpha=1", "rough=0"})
    axes.push_back(kernfit::Axis::parse(text));
  kernfit::StackFitter fitter({{kernfit::Column::of_numbers("q", frequencies)}}, model, axes,
                              {.precision = kernfit::Precision::f32});
  kernfit::FitMaps maps = fitter.fit({kernfit::view_of(image.data(), {rows, columns, std::ssize(frequencies)})});

  std::printf("Fitted %d pixels in %.3f s on %s.\n", rows * columns, maps.seconds.fit, maps.device.c_str());
  compare(maps.parameters[0], true_mua);
  compare(maps.parameters[1], true_musp);
  maps.parameters.resize(2);  // The others were fixed.
  kernfit::write_maps_plot(maps, argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "reflectance_image: %s\n", error.what());
  return 1;
}
