// The planner's choices and NVRTC's compilation for three generations of card. No GPU is needed.
#include <gtest/gtest.h>

#include "mlp/engine/cuda/programs.hpp"
#include "mlp/trial.hpp"

namespace kernfit::mlp::testing {
namespace {

using namespace gpu;

GpuInfo card(int capability) {
  const int multiprocessors = capability == 75 ? 40 : capability == 80 ? 108 : 132;
  const std::size_t shared_kilobytes = capability == 75 ? 64 : capability == 80 ? 163 : 227;
  return {.compute_capability = capability,
          .multiprocessors = multiprocessors,
          .shared_memory_per_block = shared_kilobytes << 10,
          .shared_memory_per_multiprocessor = (shared_kilobytes + (capability == 75 ? 0 : 1)) << 10,
          .has_clusters = capability == 90};
}

Method method_for(std::vector<int> sizes, u32 batch) {
  return {.net = {std::move(sizes)}, .run = {.rows = 100 * batch, .batch = batch}, .allows_half = true};
}

class Planner : public ::testing::TestWithParam<int> {
 protected:
  static std::string choice(std::vector<int> sizes, u32 batch, std::size_t net_count = 1) {
    return possible_plans(method_for(std::move(sizes), batch), card(GetParam()), 4, net_count).front().description();
  }

  static void expect_compiles(const cuda::Program& program) {
    EXPECT_TRUE(cuda::compile(program, GetParam(), DiskCache(DiskCache::user_folder())).starts_with("\177ELF"));
  }
};

TEST_P(Planner, PicksThePlanThatSuitsTheJob) {
  EXPECT_EQ(choice({2, 50, 1}, 1), "one warp");
  EXPECT_EQ(choice({2, 20, 20, 1}, 1), "fused kernel, 1 block");
  EXPECT_EQ(choice({8, 100, 1}, 32), "fused kernel, 1 block");
  EXPECT_EQ(choice({8, 100, 1}, 200).starts_with("fused kernel, a cluster"), GetParam() == 90);
  EXPECT_FALSE(choice({8, 100, 1}, 200).starts_with("streamed"));
  EXPECT_TRUE(choice({8, 32, 32, 1}, 65536).starts_with("fused kernel, a grid"));
  EXPECT_EQ(choice({32, 64, 64, 64, 1}, 65536).starts_with("warpgroups"), GetParam() == 90);
  EXPECT_TRUE(choice({32, 512, 512, 1}, 1024).starts_with(GetParam() == 90 ? "warpgroups" : "streamed"));
  // 21,000 weights with their gradient need more shared memory than the older cards have.
  EXPECT_TRUE(choice({32, 128, 128, 1}, 256).starts_with(GetParam() == 90 ? "fused kernel" : "streamed"));
}

TEST_P(Planner, GivesEachOfManyNetsOneBlock) {
  EXPECT_EQ(choice({2, 50, 1}, 1, 500), "one warp");
  EXPECT_TRUE(choice({8, 100, 1}, 200, 256).starts_with("chained"));
  EXPECT_EQ(choice({784, 256, 10}, 128, 256), "streamed, 1 block");
}

TEST_P(Planner, SpreadsANetWiderWhereF64IsSlow) {
  // A net that one block takes where f64 is fast.
  const Method method = method_for({8, GetParam() == 75 ? 32 : 100, 1}, 32);
  GpuInfo slow = card(GetParam());
  slow.f32_to_f64_ratio = 64;
  const auto best = [&](const GpuInfo& gpu, int real_bytes) {
    return possible_plans(method, gpu, real_bytes, 1).front();
  };
  const auto blocks = [&](const GpuInfo& gpu) { return training_launch(method, best(gpu, 8)).blocks; };
  EXPECT_GT(best(slow, 8).step_seconds, 3 * best(card(GetParam()), 8).step_seconds);
  EXPECT_GT(blocks(slow), blocks(card(GetParam())));
  EXPECT_EQ(best(slow, 4).step_seconds, best(card(GetParam()), 4).step_seconds);
}

TEST_P(Planner, OffersOnlyPlansThatFitTheCard) {
  const GpuInfo gpu = card(GetParam());
  for (int number = 0; number < 600; ++number) {
    Method method = Trial(number, {{0, 4}, {1, 90}, {1, 5 + number / 4}, {1, 40}, {16, 16}}).method;
    method.run.batch = 1 + random_bits(1, number) % (2U << number % 20);
    method.allows_half = number % 2 == 0;
    const int net_count = number % 5 < 2 ? 1 : 1 + number / 2;
    for (const Plan& plan : possible_plans(method, gpu, number % 3 == 0 ? 8 : 4, net_count)) {
      const cuda::Launch launch = training_launch(method, plan);
      EXPECT_LE(launch.shared_bytes + argument_bytes, gpu.shared_memory_per_block);
      EXPECT_TRUE(launch.cluster_blocks == 1 || gpu.has_clusters);
      const int resident = divide_up(launch.cooperative ? launch.blocks * net_count : 1, gpu.multiprocessors);
      EXPECT_LE(resident * launch.shared_bytes, gpu.shared_memory_per_multiprocessor);
      EXPECT_LE(resident * launch.threads, 512);
      EXPECT_GE(slots_per_step(method, plan), method.run.batch);
    }
  }
}

TEST_P(Planner, EveryKindOfPlanCompiles) {
  // Each card gets other options, and between them all three precisions.
  const Trial trial(GetParam() % 12, {{1, 1}, {3, 3}, {20, 20}, {3, 3}, {24, 24}});
  Method method = trial.method;
  method.allows_half = true;
  const std::vector<Plan> plans = possible_plans(method, card(GetParam()), 4, 1);
  EXPECT_EQ(plans.size(), GetParam() == 90 ? 8U : 6U);
  for (const Plan& plan : plans) expect_compiles(training_program(trial.method, plan));
  const Method full{.net = {{5, 20, 9, 1}}, .run = {.rows = 800, .batch = 8}};
  for (const Plan& plan : possible_plans(full, card(GetParam()), GetParam() == 80 ? 8 : 4, 1)) {
    expect_compiles(training_program(full, plan));
  }
  expect_compiles(support_program(trial.method.net, {.capability = GetParam(), .operand_bytes = 2}));
}

TEST_P(Planner, PredictionCompilesOnTheChipAndOffIt) {
  for (const int width : {20, 900}) {
    const Architecture net{.sizes = {5, width, width, 3},
                           .objective = GetParam() == 80 ? Objective::logistic : Objective::softmax};
    PredictionPlan plan{.capability = GetParam(),
                        .operand_bytes = GetParam() == 80 ? 4 : 2,
                        .has_rules = width == 20,
                        .is_raw = width == 20};
    choose_warps(plan, net, card(GetParam()));
    EXPECT_EQ(plan.warps > 0, width == 20);
    EXPECT_LE(prediction_launch(net, plan).shared_bytes, card(GetParam()).shared_memory_per_block);
    expect_compiles(prediction_program(net, plan));
  }
}

INSTANTIATE_TEST_SUITE_P(, Planner, ::testing::Values(75, 80, 90),
                         [](const auto& test) { return "sm_" + std::to_string(test.param); });

}  // namespace
}  // namespace kernfit::mlp::testing
