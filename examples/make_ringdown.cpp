// Writes a made-up trace of a ringing circuit, for `make demo` and the README to fit.
//
//   make_ringdown > ringdown.csv
#include <cmath>
#include <cstdio>
#include <kernfit/kernfit.hpp>
#include <random>

int main() try {
  const kernfit::Formula circuit("volts ~ 2.5*exp(-t/0.8)*cos(2*pi*6.2*t + 0.6) + 0.3");
  kernfit::Table trace = kernfit::grid_table(kernfit::Grid({{"t", 0, 2, 201}}), {.model = circuit});
  std::mt19937_64 random(1);
  std::normal_distribution<double> noise(0, 0.15);
  trace.columns[1].name = "volts";
  for (double& volts : trace.columns[1].numbers) volts = std::round(1000 * (volts + noise(random))) / 1000;
  kernfit::write_table(trace, "-");
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_ringdown: %s\n", error.what());
  return 1;
}
