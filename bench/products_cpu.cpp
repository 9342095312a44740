// Times products on the CPU beside Eigen and OpenBLAS, and prints a line of JSON for each. bench/products.py runs it.
// This file is built for the processor at hand, so that Eigen is.
#include <cblas.h>

#include <Eigen/Core>

#include "timing.hpp"

namespace {

using namespace kernfit;
using namespace kernfit::bench;

void square() {
  constexpr int side = 1024;
  // The values are small because Eigen's signed sums must not overflow. Neither program's time depends on them.
  using Matrix = Eigen::Map<Eigen::Matrix<int, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
  Array a = random_array(DType::int32, {side, side}, on_host, 10);
  Array b = random_array(DType::int32, {side, side}, on_host, 10);
  Array ours(DType::int32, {side, side});
  Array theirs(DType::int32, {side, side});
  const auto matrix = [](Array& array) { return Matrix(static_cast<int*>(array.view().data), side, side); };
  const std::vector<double> times = median_seconds(41, {[&] { matmul(a, b, ours, {.compute = {"cpu"}, .wrap = true}); },
                                                        [&] { matrix(theirs).noalias() = matrix(a) * matrix(b); }});
  require_equal(ours, theirs);
  print_result("int32 1024", times[0]);
  print_result("int32 1024 by Eigen", times[1]);
}

// The values are too large for a bound to settle it, and the product fits.
void checked() {
  constexpr int side = 4096;
  const Array a = random_array(DType::int32, {side, side}, on_host, 10);
  const Array b = random_array(DType::int32, {side, side}, on_host, 10);
  Array c(DType::int32, {side, side});
  const std::vector<double> times = median_seconds(
      7, {[&] { matmul(a, b, c, {{"cpu"}}); }, [&] { matmul(a, b, c, {.compute = {"cpu"}, .wrap = true}); }});
  print_result("checked int32 4096", times[0]);
  print_result("int32 4096 by wrapping", times[1]);
}

void long_dot() {
  constexpr int length = 1 << 28;
  const Array a = random_array(DType::float32, {length});
  const Array b = random_array(DType::float32, {length});
  const auto floats = [](const Array& array) { return static_cast<const float*>(array.view().data); };
  std::array<double, 3> sums{};
  const std::vector<double> times =
      median_seconds(9, {[&] { sums[0] = std::get<double>(dot(a, b, {false, {"cpu"}})); },
                         [&] { sums[1] = std::get<double>(dot(a, b, {true, {"cpu"}})); },
                         [&] { sums[2] = cblas_sdot(length, floats(a), 1, floats(b), 1); }});
  if (std::abs(sums[0] - sums[1]) > 0.1 || std::abs(sums[2] - sums[1]) > 100) throw Error("the dot products disagree.");
  print_result("dot", times[0]);
  print_result("exact dot", times[1]);
  print_result("dot by OpenBLAS", times[2]);
}

}  // namespace

int main() try {
  square();
  checked();
  long_dot();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_products_cpu: %s\n", error.what());
  return 1;
}
