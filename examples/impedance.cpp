// A battery's impedance: a resistor in series with a second one, which has a leaky capacitor across it. The real and
// the imaginary part are fitted together. The spectrum is made up, and is written to spectrum.csv.

#include <complex>
#include <cstdio>
#include <numbers>
#include <random>

#include <kernfit/kernfit.hpp>

namespace {

kernfit::Table make_spectrum() {
  std::mt19937 random(1);
  // Even noise, as its numbers are the same with every standard library.
  const auto noise = [&] { return static_cast<double>(random()) / 0x1p32 - 0.5; };
  kernfit::Table table{{{.name = "f"}, {.name = "z_re"}, {.name = "z_im"}}};
  for (int step = 0; step <= 40; ++step) {
    const double hertz = std::pow(10, step / 8.0 - 1);
    const std::complex<double> s(0, 2 * std::numbers::pi * hertz);
    const std::complex<double> z = 12.0 + 1.0 / (1 / 85.0 + 2e-4 * std::pow(s, 0.85));
    table.columns[0].numbers.push_back(hertz);
    table.columns[1].numbers.push_back(z.real() + noise());
    table.columns[2].numbers.push_back(z.imag() + 0.3 * noise());
  }
  return table;
}

}  // namespace

int main() try {
  const kernfit::Table spectrum = make_spectrum();
  kernfit::write_table(spectrum, "spectrum.csv");
  const kernfit::FitResult result = kernfit::fit(spectrum, kernfit::Formula(R"(
    z = R0 + 1/(1/R1 + Q*(2j*pi*f)^n)
    tau = (R1*Q)^(1/n)
    z_re ~ re(z)
    z_im ~ im(z)
  )"));
  for (const auto* values : {&result.parameters, &result.derived}) {
    for (const kernfit::FittedParameter& own : *values)
      std::printf("%-4s %10.5g ± %.2g\n", own.name.c_str(), own.value, own.standard_error.value_or(NAN));
  }
  kernfit::write_fit_plot(result, "spectrum.svg");
} catch (const std::exception& error) {
  std::fprintf(stderr, "impedance: %s\n", error.what());
  return 1;
}
