// Times a whole call that predicts random rows through the public API, and checks some against the CPU's f64. nets.py
// calls it.
//
//   bench_predict SIZES ROWS mixed|f32|f64 gpu|host      (where the rows and the results are)

#include <iostream>
#include <random>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "kernfit/kernfit.hpp"
#include "mlp/net/architecture.hpp"
#include "shape.hpp"

int main(int argc, char** argv) try {
  using namespace kernfit;
  constexpr std::int64_t checked_rows = 1000;
  const std::vector<std::string> words(argv + 1, argv + argc);
  Net net{bench::parse_sizes(words.at(0))};
  net.weights = mlp::initial_weights({net.sizes}, 1);
  const std::int64_t rows = std::stol(words.at(1));
  std::vector<float> numbers(rows * net.sizes.front());
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (float& number : numbers) number = normal(random);
  const int place = words.at(3) == "gpu" ? 0 : on_host;
  const Array inputs(view_of(numbers.data(), {rows, net.sizes.front()}), place);
  Array outputs(DType::float32, {rows, net.sizes.back()}, place);
  const NetPredictOptions options{words[2] == "mixed" ? Precision::mixed
                                  : words[2] == "f32" ? Precision::f32
                                                      : Precision::f64,
                                  {"cuda"}};

  // The first is the warm-up.
  std::vector<double> seconds(22);
  for (double& time : seconds) {
    const Stopwatch clock;
    predict(net, inputs, outputs, options);
    time = clock.seconds();
  }
  const double first = seconds[0];
  seconds.erase(seconds.begin());
  const ConstView few = view_of(numbers.data(), {std::min(rows, checked_rows), net.sizes.front()});
  const std::vector<double> expected = predict(net, few, DType::float64, {"cpu"}).values<double>();
  const std::vector<float> found = outputs.values<float>();
  double error = 0;
  for (std::size_t at = 0; at < expected.size(); ++at)
    error += std::abs(found[at] - expected[at]) / static_cast<double>(expected.size());
  std::cout << formatted(R"({{"microseconds": {:.1f}, "compile_seconds": {:.2f}, "error": {:.2g}}})",
                         1e6 * bench::median(seconds), first, error)
            << '\n';
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_predict: %s\n", error.what());
  return 1;
}
