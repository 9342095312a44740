#include "mlp/engine/cuda/planner.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "mlp/engine/cuda/warpgroup_planner.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp::gpu {
namespace {

using cuda::TileSize;

// The cost model counts clock cycles. Its constants are fitted to bench/plans.cpp on an H100.
constexpr double clock_hz = 1.8e9;
constexpr double warp_row_cycles = 300;
constexpr double warp_parameter_cycles = 6;
constexpr double fused_phase_cycles = 190;
constexpr double cluster_sync_cycles = 500;
constexpr double cluster_bytes_per_cycle = 13;
constexpr double grid_sync_cycles = 2100;
constexpr double streamed_phase_cycles = 5000;
// For each unit of each row.
constexpr double fused_unit_cycles = 0.1;
constexpr double streamed_unit_cycles = 2;
constexpr double global_bytes_per_cycle = 32;
constexpr double chip_bytes_per_cycle = 2400;
constexpr double chained_products_per_cycle = 600;
constexpr double chained_unit_cycles = 0.03;
constexpr double chained_phase_cycles = 500;

// The driver keeps this much of each block's shared memory for itself.
constexpr std::size_t driver_shared_bytes = 1024;

// The multiply-adds that one multiprocessor sustains in a cycle, before `Plan::slowdown`.
double products_per_cycle(const Plan& plan) { return plan.operand_bytes == 2 ? 700 : plan.real_bytes == 4 ? 50 : 22; }

// The multiply-adds of one row in a step, with each layer padded to whole tiles of `side`.
double padded_products(const Architecture& net, int side) {
  double products = 0;
  for (int layer = 0; layer < net.layers(); ++layer) {
    const double size = static_cast<double>(round_up(net.sizes[layer], side)) * round_up(net.sizes[layer + 1], side);
    products += size * (layer == 0 ? 2 : 3);
  }
  return products;
}

double padded_units(const Architecture& net, int side) {
  double units = 0;
  for (int level = 1; level <= net.layers(); ++level) units += round_up(net.sizes[level], side);
  return units;
}

// The card as one of many nets has it.
struct Share {
  const GpuInfo& gpu;
  std::size_t net_count;

  int multiprocessors() const { return static_cast<int>(std::max<std::size_t>(gpu.multiprocessors / net_count, 1)); }
  std::size_t shared_bytes() const { return gpu.shared_memory_per_block - argument_bytes; }

  // For a plan whose steps take `cycles`, and of whose nets the card runs `at_once`.
  Plan timed(Plan plan, const decltype(Plan::kind)& kind, double cycles, int at_once) const {
    plan.kind = kind;
    plan.step_seconds =
        cycles / clock_hz * static_cast<double>(divide_up<std::size_t>(net_count, std::max(at_once, 1)));
    return plan;
  }
};

std::optional<Plan> warp_plan(const Method& method, const Share& share, Plan plan) {
  constexpr int warps_without_waiting = 8;
  // What a lane can hold without spilling, and the batch beyond which a block is always faster.
  constexpr int register_budget = 200;
  constexpr u32 largest_batch = 32;
  constexpr int most_outputs = 16;
  const Architecture& net = method.net;
  if (net.layers() != 2 || method.run.batch > largest_batch || net.outputs() > most_outputs) return std::nullopt;
  const std::size_t parameters = divide_up<std::size_t>(net.sizes[1], 32) * (net.inputs() + 1 + net.outputs());
  const std::size_t numbers = (parameters + net.outputs()) * (2 + moment_count(method.rule)) +
                              std::size_t{4} * (net.inputs() + net.labels() + 2);
  if (numbers * plan.real_bytes / 4 > register_budget) return std::nullopt;
  plan.operand_bytes = plan.real_bytes;
  const double per_row = warp_row_cycles + warp_parameter_cycles * static_cast<double>(parameters) * plan.slowdown;
  const double cycles = per_row * (method.run.batch + 0.2 * moment_count(method.rule)) * plan.real_bytes / 4;
  return share.timed(plan, WarpPlan{}, cycles, warps_without_waiting * share.gpu.multiprocessors);
}

double fused_cycles(const Architecture& net, const Plan& plan, const FusedPlan& fused) {
  const double count = Layout{net.sizes.data(), net.layers()}.count();
  const double gradient_bytes = count * plan.real_bytes;
  const double per_row =
      (padded_products(net, 16) / products_per_cycle(plan) + padded_units(net, 16) * fused_unit_cycles) * plan.slowdown;
  const double per_chunk =
      (2 * net.layers() + 2) * fused_phase_cycles + fused.chunk_rows * per_row + gradient_bytes / 80;
  const double passes = fused.chunks_per_step * per_chunk;
  const double update = count / 4 * plan.slowdown;
  switch (fused.team) {
    case Team::block: return passes + update;
    case Team::cluster:
      return passes + 2 * cluster_sync_cycles + update / fused.blocks +
             count * (plan.real_bytes + plan.operand_bytes) / cluster_bytes_per_cycle * (1 - 1.0 / fused.blocks);
    case Team::grid: break;
  }
  const double gathering = fused.copies == 1 ? 2 * fused.blocks * gradient_bytes / chip_bytes_per_cycle : 0;
  return passes + 2 * grid_sync_cycles + gathering +
         (0.8 + 1.7 / fused.copies) * gradient_bytes / global_bytes_per_cycle;
}

// `blocks` is the most that the team may have.
std::optional<Plan> fused_plan(const Method& method, const Share& share, const Plan& plan, Team team, int blocks) {
  constexpr int most_chunk_rows = 256;
  const std::size_t limit = share.shared_bytes();
  if (method.net.parameters() > limit) return std::nullopt;  // Which also keeps the layout's sums within an int.
  int largest = 0;
  while (largest < most_chunk_rows &&
         std::cmp_less_equal(fused_layout(method.net, plan, largest + 16).bytes(), limit)) {
    largest += 16;
  }
  if (largest == 0) return std::nullopt;

  const auto batch = static_cast<int>(method.run.batch);
  const int block_rows = divide_up(batch, blocks);
  FusedPlan fused{.team = team, .blocks = blocks, .chunks_per_step = divide_up(block_rows, largest)};
  fused.chunk_rows = round_up(divide_up(block_rows, fused.chunks_per_step), 16);
  // Chunks that divide evenly among the warps run faster than a slightly shorter odd one.
  if (const int even = round_up(fused.chunk_rows, 32); fused.chunk_rows > 32 && even <= largest)
    fused.chunk_rows = even;
  if (team == Team::grid) fused.blocks = divide_up(batch, fused.chunk_rows * fused.chunks_per_step);
  // A multiprocessor sends its gradient out at only about 23 bytes a cycle, so idle ones are given a share.
  constexpr int most_copies = 4;
  constexpr std::size_t least_weights_for_a_copy = 2048;
  while (team == Team::grid && fused.chunks_per_step == 1 &&
         2 * fused.copies <= std::min(most_copies, blocks / fused.blocks) &&
         method.net.parameters() >= least_weights_for_a_copy * 2 * fused.copies) {
    fused.copies *= 2;
  }
  // Clusters cannot span the chip's groups of multiprocessors, so they leave some idle.
  const int usable = team == Team::cluster ? share.gpu.multiprocessors * 9 / 10 : share.gpu.multiprocessors;
  return share.timed(plan, fused, fused_cycles(method.net, plan, fused), usable / (fused.blocks * fused.copies));
}

double chained_cycles(const Method& method, const ChainedPlan& chained) {
  const Architecture& net = method.net;
  const double rows = chained.chunk_rows * chained.chunks_per_step;
  const double per_row = padded_products(net, 16) / chained_products_per_cycle *
                             (chained.strips == 1      ? 1
                              : chained.residents == 1 ? 0.95
                                                       : 1.1) +
                         padded_units(net, 16) * (method.run.dropout > 0 ? 2 : 1) * chained_unit_cycles;
  const double state_bytes =
      32.0 * chained_layout(method, chained).quads() * (moment_count(method.rule) + chained.chunks_per_step);
  const double busy = rows * per_row + state_bytes / (chained.has_state_on_chip ? 128 : global_bytes_per_cycle);
  // Nets that share a multiprocessor work through each other's waits.
  return busy * chained.residents + chained.chunks_per_step * 2 * net.layers() * chained_phase_cycles;
}

std::optional<Plan> chained_plan(const Method& method, const Share& share, const Plan& plan, int strips,
                                 int residents) {
  constexpr int most_outputs = 64;
  constexpr int most_warps = 16;
  const Architecture& net = method.net;
  const std::size_t limit = std::min(share.shared_bytes(), share.gpu.shared_memory_per_multiprocessor / residents -
                                                               driver_shared_bytes - argument_bytes);
  if (plan.operand_bytes != 2 || net.outputs() > most_outputs || net.parameters() > limit) return std::nullopt;

  // A warp holds a layer's inputs and outputs at once. Each of the four schedulers has 16,384 registers.
  int widest = 0;
  for (int layer = 0; layer < net.layers(); ++layer) {
    widest = std::max(widest, round_up(net.sizes[layer], 16) +
                                  round_up(net.sizes[layer + 1], 16) * (layer + 1 == net.layers() ? 3 : 1) - 32);
  }
  const int registers = round_up(strips * (widest / 4 + 16) + 24, 8);
  const int warps = registers > 255 ? 0 : std::min(16384 / (32 * registers) * 4 / residents, most_warps);

  const int height = 16 * strips;
  const auto batch = static_cast<int>(method.run.batch);
  const auto fits = [&](const ChainedPlan& tried) {
    return std::cmp_less_equal(chained_layout(method, tried).bytes(), limit);
  };
  ChainedPlan chained{.strips = strips, .chunk_rows = warps * height, .residents = residents};
  while (chained.chunk_rows > 0 && !fits(chained)) chained.chunk_rows -= height;
  // With few warps at work, the passes would be all waiting.
  if (chained.chunk_rows < std::min(batch, 64)) return std::nullopt;
  chained.chunks_per_step = divide_up(batch, chained.chunk_rows);
  chained.chunk_rows = round_up(divide_up(batch, chained.chunks_per_step), height);
  chained.has_state_on_chip = true;
  chained.has_state_on_chip = fits(chained);
  // More warps than the rows need still share the gradient.
  const auto for_gradient = static_cast<int>(std::min<std::size_t>(net.parameters() / 1024, warps));
  chained.threads = 32 * std::max(chained.chunk_rows / height, static_cast<int>(std::bit_floor<u32>(for_gradient)));
  return share.timed(plan, chained, chained_cycles(method, chained), residents * share.gpu.multiprocessors);
}

Plan streamed_plan(const Method& method, const Share& share, const Plan& plan) {
  // A part shorter than this costs more in partial gradients than it gains.
  constexpr std::size_t least_part_rows = 512;
  const Architecture& net = method.net;
  const std::size_t batch = method.run.batch;
  const bool two_blocks_fit =
      plan.real_bytes == 4 && share.gpu.shared_memory_per_multiprocessor >=
                                  2 * (cuda::product_shared_bytes + argument_bytes + driver_shared_bytes);
  const int room = share.gpu.multiprocessors * (two_blocks_fit ? 2 : 1);
  const std::size_t most_blocks = std::max<std::size_t>(room / share.net_count, 1);
  const std::size_t parts = std::max<std::size_t>(
      1, std::min(most_blocks / gradient_tiles(net, TileSize::large, plan.real_bytes), batch / least_part_rows));

  // Idle blocks only slow the barrier.
  std::size_t tiles = parts * gradient_tiles(net, TileSize::small, plan.real_bytes);
  for (int level = 1; level <= net.layers(); ++level) {
    tiles += parts * tile_count(1, net.sizes[level], TileSize::small, plan.real_bytes);
  }
  const int widest = *std::max_element(net.sizes.begin() + 1, net.sizes.end());
  tiles = std::max(tiles, tile_count(batch, widest, TileSize::small, plan.real_bytes));
  const StreamedPlan streamed{.blocks = static_cast<int>(std::min(tiles, most_blocks)),
                              .parts = static_cast<int>(parts),
                              .least_large_tiles = share.multiprocessors() / 2};

  const double per_row = 2 * padded_products(net, 32) / products_per_cycle(plan) * plan.slowdown +
                         padded_units(net, 32) * streamed_unit_cycles;
  const double work = per_row * static_cast<double>(round_up<std::size_t>(batch, 32));
  const double traffic = 7.0 * static_cast<double>(net.parameters()) * plan.real_bytes;
  const double crowding = std::min<double>(room, 1.0 * streamed.blocks * static_cast<double>(share.net_count));
  const double busy = streamed.blocks / std::max(crowding / share.gpu.multiprocessors, 1.0);
  const double phases = 2 * net.layers() + (parts > 1 ? 1 : 0);
  return share.timed(plan, streamed, phases * streamed_phase_cycles + (work + traffic / global_bytes_per_cycle) / busy,
                     room / streamed.blocks);
}

// What all the plans share. It is in full precision.
Plan base_plan(const Architecture& net, const GpuInfo& gpu, int real_bytes, std::size_t net_count) {
  constexpr std::size_t most_scratch_bytes = 256 << 20;
  const std::size_t numbers = padded(net.inputs()) + layer_table(net).padded_units + 2 * padded(net.outputs());
  // Three fit a multiprocessor. Many nets get more, as their blocks seldom make whole waves.
  const std::size_t blocks = std::min<std::size_t>(most_scratch_bytes / (numbers * real_bytes * rows_per_evaluator),
                                                   std::size_t{3} * gpu.multiprocessors * (net_count > 1 ? 3 : 1));
  return {.capability = gpu.compute_capability,
          .real_bytes = real_bytes,
          .operand_bytes = real_bytes,
          .evaluators = static_cast<int>(std::max<std::size_t>(blocks / net_count, 1))};
}

}  // namespace

std::string Plan::description() const {
  if (const auto* fused = std::get_if<FusedPlan>(&kind)) {
    const char* team = fused->team == Team::cluster ? "a cluster of " : fused->team == Team::grid ? "a grid of " : "";
    return formatted("fused kernel, {}{}", team, count_of(fused->blocks * fused->copies, "block"));
  }
  if (const auto* chained = std::get_if<ChainedPlan>(&kind)) {
    return formatted("chained, {} of {} rows, {} to a multiprocessor", count_of(chained->threads / 32, "warp"),
                     16 * chained->strips, chained->residents);
  }
  if (const auto* teams = std::get_if<WarpgroupPlan>(&kind)) {
    return formatted("warpgroups, {} of {}×{} on {} rows, {}{}", count_of(teams->blocks, "block"), teams->teams,
                     teams->team_size, teams->tile_rows, teams->keeps_gradient ? "one phase" : "two phases",
                     teams->weight_slots > 0 ? ", streamed weights" : "");
  }
  const auto* streamed = std::get_if<StreamedPlan>(&kind);
  return streamed != nullptr ? "streamed, " + count_of(streamed->blocks, "block") : "one warp";
}

std::vector<Plan> possible_plans(const Method& method, const GpuInfo& gpu, int real_bytes, std::size_t net_count) {
  const Share share{gpu, net_count};
  Plan base = base_plan(method.net, gpu, real_bytes, net_count);
  if (method.allows_half && real_bytes == 4) base.operand_bytes = 2;
  // With fast f64 the kernels wait on memory. With slow f64 they come near its peak.
  if (real_bytes == 8) base.slowdown = std::max(1.0, products_per_cycle(base) / (0.8 * f64_per_cycle(gpu)));
  base.has_dropout = method.run.dropout > 0;
  std::vector<Plan> plans{streamed_plan(method, share, base)};
  const auto consider = [&](const std::optional<Plan>& plan) {
    if (plan) plans.push_back(*plan);
  };
  // The warp and chained plans report only the plain loss.
  const bool is_plain = !method.run.reports_objective;
  if (is_plain) consider(warp_plan(method, share, base));
  consider(fused_plan(method, share, base, Team::block, 1));
  for (const u32 blocks : {2, 4, 8}) {
    if (!gpu.has_clusters || method.run.batch <= 8 * blocks) break;
    consider(fused_plan(method, share, base, Team::cluster, static_cast<int>(blocks)));
  }
  if (method.run.batch > 16 && share.multiprocessors() > 1) {
    consider(fused_plan(method, share, base, Team::grid, share.multiprocessors()));
  }
  for (const int residents : {1, 2, 4}) {
    if (!is_plain || std::cmp_less_equal(net_count, residents / 2 * gpu.multiprocessors)) break;
    for (const int strips : {1, 2}) consider(chained_plan(method, share, base, strips, residents));
  }
  if (gpu.compute_capability == 90 && real_bytes == 4) {
    const std::vector<WarpgroupChoice> choices =
        warpgroup_choices(method, share.multiprocessors(), share.shared_bytes());
    if (const auto best = choices.begin(); best != choices.end())
      consider(share.timed(base, best->plan, best->cycles, gpu.multiprocessors / best->plan.blocks));
  }
  std::ranges::stable_sort(plans, {}, &Plan::step_seconds);
  return plans;
}

}  // namespace kernfit::mlp::gpu
