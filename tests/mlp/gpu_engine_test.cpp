// Every plan against the reference, whether or not the planner would pick it.

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "mlp/engine/cuda/engine.hpp"
#include "mlp/engine/cuda/warpgroup_planner.hpp"
#include "mlp/trial.hpp"
#include "support/gpu.hpp"

namespace kernfit::mlp::testing {
namespace {

using namespace gpu;

enum class Kind { warp, block, cluster, grid, streamed, streamed_large, chained, one_phase, two_phases };
constexpr std::array kind_names{"warp",           "block",   "cluster",   "grid",      "streamed",
                                "streamed_large", "chained", "one_phase", "two_phases"};

// Small enough for the shared memory of any card, in f64.
constexpr ShapeRange fused_shapes{{0, 2}, {1, 20}, {1, 30}, {1, 18}, {17, 150}};

ShapeRange shapes_for(Kind kind, int number) {
  if (kind == Kind::warp) return {{1, 1}, {1, 2}, {1, 64}, {1, 3}, {1, number % 2 == 0 ? 1 : 7}};
  // Many inputs and few sums take tiny tiles.
  if (kind == Kind::streamed && number % 3 == 1) return {{1, 2}, {257, 900}, {1, 50}, {1, 30}, {1, 40}};
  if (kind == Kind::streamed) return {{0, 3}, {1, 300}, {1, 150}, {1, 70}, {1, 140}};
  if (kind == Kind::streamed_large) return {{1, 2}, {33, 140}, {33, 140}, {1, 40}, {130, 400}};
  if (kind == Kind::chained) return {{0, 3}, {1, 40}, {1, 50}, {1, 40}, {1, 200}};
  if (kind == Kind::one_phase) return {{1, 2}, {1, 70}, {1, number % 2 == 0 ? 64 : 100}, {1, 20}, {1, 900}};
  if (kind == Kind::two_phases) return {{1, 2}, {1, 100}, {number % 2 == 0 ? 1 : 130, 160}, {1, 40}, {1, 900}};
  return fused_shapes;
}

// Any of the teams that fit, on a few blocks so that each has several tiles. Odd trials stream their weights.
WarpgroupPlan warpgroup_plan_for(const Method& method, const GpuInfo& card, bool keeps_gradient, int number) {
  const std::size_t limit = card.shared_memory_per_block - argument_bytes;
  std::vector<WarpgroupPlan> plans;
  for (WarpgroupChoice choice : warpgroup_choices(method, 1 + number, limit)) {
    if (number % 2 == 1 && !keeps_gradient) choice.plan.weight_slots = 3;
    if (!keeps_gradient) choice.plan.parts = 1 + number % 3;
    if (choice.plan.keeps_gradient == keeps_gradient &&
        std::cmp_less_equal(warpgroup_layout(method.net, choice.plan).bytes(), limit))
      plans.push_back(choice.plan);
  }
  return plans.at(plans.empty() ? 0 : random_bits(0, number) % plans.size());
}

// The planner's own plan of this kind, with its team and chunks varied by the trial's number.
Plan plan_of_kind(Kind kind, Method method, const GpuInfo& card, int real_bytes, bool mixed, int number) {
  method.allows_half = mixed;
  const std::vector<Plan> plans = possible_plans(method, card, real_bytes, 1);
  if (kind >= Kind::one_phase) {
    Plan plan = *std::ranges::find(plans, 2U, [](const Plan& own) { return own.kind.index(); });
    plan.kind = warpgroup_plan_for(method, card, kind == Kind::one_phase, number);
    return plan;
  }
  const std::size_t wanted = kind == Kind::warp ? 0 : kind < Kind::streamed ? 1 : kind == Kind::chained ? 3 : 2;
  const auto found = std::ranges::find(plans, wanted, [](const Plan& plan) { return plan.kind.index(); });
  if (found == plans.end()) throw std::logic_error("the trial does not fit its plan");
  Plan plan = *found;
  if (auto* fused = std::get_if<FusedPlan>(&plan.kind)) {
    fused->team = kind == Kind::block ? Team::block : kind == Kind::cluster ? Team::cluster : Team::grid;
    fused->blocks = kind == Kind::block     ? 1
                    : kind == Kind::cluster ? 2 << number % 3
                                            : std::array{3, 17, 5}[number % 3];
    fused->chunk_rows = number % 2 == 0 ? 16 : fused->chunk_rows;
    fused->copies = kind == Kind::grid && number % 2 == 1 ? std::array{4, 1, 2}[number % 3] : 1;
    if (fused->copies > 1) fused->chunk_rows = round_up(divide_up<int>(method.run.batch, fused->blocks), 16);
    fused->chunks_per_step = divide_up<int>(method.run.batch, fused->blocks * fused->chunk_rows);
  } else if (kind == Kind::chained) {
    const int strips = 1 + number / 2 % 2;
    const int chunk_rows = 16 * strips * (1 + number % 3);
    plan.kind = ChainedPlan{32 * (1 + number % 3 + number % 2), strips, chunk_rows,
                            divide_up<int>(method.run.batch, chunk_rows), number % 5 < 2};
  } else if (kind == Kind::streamed_large) {
    plan.kind = StreamedPlan{.blocks = 2 + number, .parts = 1 + number % 4, .least_large_tiles = 1};
  }
  return plan;
}

template <class Real>
Weights check_plan(const Trial& trial, const GpuInfo& card, const Plan& plan) {
  return expect_like_reference<Real>(
      trial,
      [&](const std::vector<Job<Real>>& jobs) { return make_engine(jobs, card, [&](const Method&) { return plan; }); },
      plan.operand_bytes);
}

class GpuPlan : public ::testing::TestWithParam<std::tuple<Kind, int>> {};

TEST_P(GpuPlan, MatchesTheReference) {
  KERNFIT_NEEDS_GPU();
  const auto [kind, number] = GetParam();
  const GpuInfo card = list_devices().gpus[0];
  if (kind == Kind::cluster && !card.has_clusters) GTEST_SKIP() << "this card has no clusters";
  if (kind >= Kind::one_phase && card.compute_capability != 90) GTEST_SKIP() << "this card has no warpgroups";
  const Trial trial(number, shapes_for(kind, number));
  if (kind < Kind::chained) check_plan<double>(trial, card, plan_of_kind(kind, trial.method, card, 8, false, number));
  if (kind != Kind::warp && kind != Kind::chained)
    check_plan<float>(trial, card, plan_of_kind(kind, trial.method, card, 4, false, number));

  // A newer card also runs the instructions of sm_75, which some trials use.
  Plan mixed = plan_of_kind(kind, trial.method, card, 4, true, number);
  if (number % 4 == 3 && kind < Kind::one_phase) mixed.capability = 75;
  EXPECT_EQ(check_plan<float>(trial, card, mixed), check_plan<float>(trial, card, mixed));
  if (number % 4 != 0) return;
  expect_same_among_others(
      trial, [&](const auto& jobs) { return make_engine(jobs, card, [&](const Method&) { return mixed; }); });
}

INSTANTIATE_TEST_SUITE_P(, GpuPlan,
                         ::testing::Combine(::testing::Values(Kind::warp, Kind::block, Kind::cluster, Kind::grid,
                                                              Kind::streamed, Kind::streamed_large, Kind::chained,
                                                              Kind::one_phase, Kind::two_phases),
                                            ::testing::Range(0, trials_for_coverage)),
                         [](const auto& test) {
                           return formatted("{}_{}", kind_names.at(static_cast<std::size_t>(std::get<0>(test.param))),
                                            std::get<1>(test.param));
                         });

// Larger jobs, under every plan that the planner offers for them.
class GpuLargeJob : public ::testing::TestWithParam<int> {};

TEST_P(GpuLargeJob, MatchesTheReference) {
  KERNFIT_NEEDS_GPU();
  constexpr std::array<ShapeRange, 4> ranges{{{{2, 2}, {25, 35}, {100, 128}, {1, 26}, {200, 300}},
                                              {{2, 3}, {9, 32}, {20, 40}, {1, 3}, {9000, 40000}},
                                              {{1, 1}, {700, 800}, {250, 300}, {1, 10}, {100, 130}},
                                              {{1, 1}, {5, 9}, {20, 40}, {100, 300}, {20, 90}}}};
  const GpuInfo card = list_devices().gpus[0];
  const Trial trial(GetParam(), ranges.at(GetParam() % ranges.size()));
  Method method = trial.method;
  method.allows_half = GetParam() < 4 || GetParam() > 7;
  for (const Plan& plan : possible_plans(method, card, 4, GetParam() < 8 ? 1 : 40))
    check_plan<float>(trial, card, plan);
}

INSTANTIATE_TEST_SUITE_P(, GpuLargeJob, ::testing::Range(0, trials_for_coverage));

}  // namespace
}  // namespace kernfit::mlp::testing
