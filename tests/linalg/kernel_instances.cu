// Instantiates the products' kernels so that clang-tidy can read them. Nothing builds or runs this file.
#include "linalg/cuda/kernels/checksum.cuh"
#include "linalg/cuda/kernels/dot.cuh"
#include "linalg/cuda/kernels/fused.cuh"
#include "linalg/cuda/kernels/join.cuh"
#include "linalg/cuda/kernels/split.cuh"
#include "linalg/cuda/kernels/tensor_tile.cuh"
#include "linalg/cuda/kernels/tiled.cuh"

namespace kernfit::linalg::gpu {

struct Example {
  using A = Unaligned<float>;
  using B = float;
  using C = double;
  using Sum = double;
  using Total = double;
  using Ring = PlainRing<double>;
  static constexpr int down = 4, across = 8, slices = 8, rows = 4, columns = 2, depth = 128;
  static constexpr bool a_is_signed = true, b_is_signed = true, a_is_along = false, b_is_along = true;
};

struct Integers {
  using A = Unaligned<int>;
  using B = u64;
  using C = short;
  using Sum = u64;
  using Ring = ModularRing<u64>;
  static constexpr int down = 64, rows = 2, columns = 8, depth = 32, a_digits = 2, b_digits = 2;
  static constexpr bool a_is_signed = true, b_is_signed = false, a_is_along = false, b_is_along = true;
};

__device__ void instantiate(const TiledArguments& tiled, const MeasureArguments& measuring,
                            const SplitArguments& splitting, const JoinArguments& joining, const DotArguments& dot,
                            const FusedArguments& fused, const CheckArguments& check) {
  check_product<Integers>(check);
  multiply_digits<int>(fused);
  TiledProduct<Example>(tiled).run();
  TensorTile<Integers>(tiled).run_deep();
  TensorTile<Integers>(tiled).run_shallow();
  measure<Integers>(measuring);
  Splitter<Integers>(splitting).write_digits<true>();
  Splitter<Integers>(splitting).write_residues();
  Joiner<Integers, int>(joining).add_up();
  Joiner<Integers, unsigned char>(joining).reconstruct();
  plain_dot<Example>(dot);
  modular_dot<Integers>(dot);
  exact_dot<Example>(dot);
}

}  // namespace kernfit::linalg::gpu
