// The dot product of 1,024 ones and 1,024 twos.
//
//   dot_product [DEVICE]
#include <cstdio>
#include <kernfit/kernfit.hpp>

int main(int argc, char** argv) try {
  const std::vector<float> ones(1024, 1);
  const std::vector<float> twos(1024, 2);
  const kernfit::Scalar sum = kernfit::dot(kernfit::view_of(ones.data(), {1024}), kernfit::view_of(twos.data(), {1024}),
                                           {.compute = {argc > 1 ? argv[1] : "auto"}});
  std::printf("%g\n", std::get<double>(sum));
} catch (const std::exception& error) {
  std::fprintf(stderr, "dot_product: %s\n", error.what());
  return 1;
}
