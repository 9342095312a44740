// Instantiates the products' kernels so that clang-tidy can read them. Nothing builds or runs this file.
#include "linalg/cuda/kernels/checksum.cuh"
#include "linalg/cuda/kernels/digits.cuh"
#include "linalg/cuda/kernels/dot.cuh"
#include "linalg/cuda/kernels/fused_digits.cuh"
#include "linalg/cuda/kernels/tiled.cuh"

namespace kernfit::linalg::gpu {

struct Example {
  using A = Unaligned<float>;
  using B = float;
  using C = double;
  using Sum = double;
  using Total = double;
  static constexpr int down = 4, across = 8, slices = 8, rows = 4, columns = 2, depth = 128;
  static constexpr bool a_steps_are_nearer = true, b_steps_are_nearer = false, is_dense = false;
};

struct Integers {
  using A = Unaligned<int>;
  using B = u64;
  using C = short;
};

__device__ void instantiate(const TiledArguments& tiled, const SplitArguments& splitting, const JoinArguments& joining,
                            const DotArguments& dot, const FusedArguments& fused, const CheckArguments& check) {
  check_product<Integers>(check);
  FusedDigits<int>(fused).run();
  TiledProduct<Example>(tiled).run();
  split<short, u32, 3, true, true>(splitting);
  join<int, u32, int>(joining);
  plain_dot<Example>(dot);
  exact_dot<Example>(dot);
}

}  // namespace kernfit::linalg::gpu
