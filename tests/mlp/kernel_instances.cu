// Instantiates every run-time kernel so that clang-tidy can read them. Nothing builds or runs this file.
#include "mlp/engine/cuda/kernels/chained_plan.cuh"
#include "mlp/engine/cuda/kernels/fused_plan.cuh"
#include "mlp/engine/cuda/kernels/predict_on_chip.cuh"
#include "mlp/engine/cuda/kernels/predict_tiled.cuh"
#include "mlp/engine/cuda/kernels/streamed_plan.cuh"
#include "mlp/engine/cuda/kernels/support.cuh"
#include "mlp/engine/cuda/kernels/warp_plan.cuh"
#include "mlp/engine/cuda/kernels/warpgroup_plan.cuh"

namespace kernfit::mlp::gpu {

template <class Number, Team Merging, Objective Goal>
struct Example {
  using Real = float;
  using Operand = Number;
  static constexpr auto activation = Activation::tanh;
  static constexpr auto output_activation = Activation::identity;
  static constexpr auto objective = Goal;
  static constexpr auto rule = Rule::adam;
  static constexpr auto team = Merging;
  static constexpr int sizes[] = {5, 40, 3};
  static constexpr int layers = 2;
  static constexpr int outputs = 3;
  static constexpr int batch = 2;
  static constexpr int blocks = 4;
  static constexpr int copies = Merging == Team::grid ? 2 : 1;
  static constexpr int threads = 512;
  static constexpr int chunk_rows = 32;
  static constexpr int chunks_per_step = 2;
  static constexpr int strips = 1;
  static constexpr bool has_state_on_chip = true;
  static constexpr int parts = 2;
  static constexpr bool has_dropout = true;
  static constexpr bool reports_objective = true;
  static constexpr bool has_large_tiles = true;
  static constexpr bool has_tiny_tiles = true;
  static constexpr WarpgroupPlan plan{
      .blocks = 4, .teams = 2, .team_size = 2, .parts = 2, .weight_slots = 3, .planes = is_half<Number> ? 1 : 3};
  using Sample = float;
  using Result = double;
  static constexpr int warps = 8;
  static constexpr int warp_rows = 32;
  static constexpr bool has_rules = true;
  static constexpr bool has_scales = true;
  static constexpr bool is_raw = true;
  static constexpr bool gives_both_classes = false;
};

using Mixed = Example<Half, Team::cluster, Objective::softmax>;
using Full = Example<float, Team::grid, Objective::squared>;

__device__ void instantiate(const TrainArguments<float>& training, const EvaluateArguments<float>& evaluation,
                            const LaunchArguments<CopyArguments<float>>& copies, const PredictArguments& prediction) {
  WarpTrainer<Full>(training).run();
  train_fused<Mixed>(training);
  train_fused<Full>(training);
  train_fused<Example<Half, Team::block, Objective::huber>>(training);
  train_chained<Mixed>(training);
  StreamedTrainer<Mixed>(training, copies.layers).run();
  train_with_warpgroups<Mixed, RegisterGradient<Mixed>>(training);
  train_with_warpgroups<Full, SquareGradient<Full>>(training);
  OnChipPredictor<Mixed>::run(prediction);
  TiledPredictor<Full>::run(prediction);
  load_steps<Mixed>(training, copies.layers);
  evaluate<Full>(evaluation, copies.layers);
  copy_weights<Mixed>(own_arguments(copies), copies.layers);
}

}  // namespace kernfit::mlp::gpu
