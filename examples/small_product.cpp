// A 2×3 by 3×2 product of unsigned integers, in the caller's own memory.
//
//   small_product [DEVICE]
#include <cstdio>
#include <kernfit/kernfit.hpp>

int main(int argc, char** argv) try {
  using kernfit::view_of;
  const std::uint32_t a[] = {7, 1, 1, 1, 2, 2};
  const std::uint32_t b[] = {6, 3, 7, 4, 5, 3};
  std::uint32_t c[4];
  kernfit::matmul(view_of(a, {2, 3}), view_of(b, {3, 2}), view_of(c, {2, 2}),
                  {.compute = {argc > 1 ? argv[1] : "auto"}});
  kernfit::write_array(view_of(c, {2, 2}), "-");
} catch (const std::exception& error) {
  std::fprintf(stderr, "small_product: %s\n", error.what());
  return 1;
}
