// A 100×200 by 200×100 product in which every entry is its column's number, with the arrays kept on the device.
//
//   tiled_product [cpu|cuda]
#include <cstdio>
#include <kernfit/kernfit.hpp>
#include <numeric>

int main(int argc, char** argv) try {
  using namespace kernfit;
  const int gpu = argc > 1 && std::string(argv[1]) == "cuda" ? 0 : on_host;
  std::vector<std::int32_t> numbers(200);
  std::iota(numbers.begin(), numbers.end(), 0);
  // A stride of 0 repeats one row.
  const Array a(view_of(numbers.data(), {100, 200}, {0, 1}), gpu);
  const Array b(view_of(numbers.data(), {200, 100}, {0, 1}), gpu);
  Array c(DType::int32, {100, 100}, gpu);
  matmul(a, b, c);
  write_array(c, "-");
} catch (const std::exception& error) {
  std::fprintf(stderr, "tiled_product: %s\n", error.what());
  return 1;
}
