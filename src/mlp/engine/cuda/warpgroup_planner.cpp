#include "mlp/engine/cuda/warpgroup_planner.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kernfit::mlp::gpu {
namespace {

// In clock cycles, fitted to bench/plans.cpp on an H200.
constexpr double barrier_cycles = 2100;
constexpr double stage_cycles = 400;
constexpr double shared_bytes_per_cycle = 110;
constexpr double cache_bytes_per_cycle = 45;
// The same, for each multiprocessor while all are at it.
constexpr double crowded_bytes_per_cycle = 23;
constexpr double join_cycles = 1500;

// The tensor cores wait on shared memory, so a tile's work is counted in its bytes.
double tile_bytes(const WarpgroupLayout& layout) {
  const double rows = layout.plan.tile_rows;
  const double products = layout.plan.planes * (layout.plan.planes + 1) / 2.0;
  double bytes = 0;
  for (int layer = 0; layer < layout.net.layers; ++layer) {
    const StripMatrix in = layout.tile(layer);
    const StripMatrix out = layout.tile(layer + 1);
    // Short rows leave it to the tensor cores' own rate.
    const double per_term = products * std::max(2 * (strip_width + rows), 4 * rows);
    bytes += layer + 1 < layout.net.layers ? per_term * out.strips() * in.columns + out.bytes()
                                           : products * in.plane_bytes();
    if (layer > 0) bytes += per_term * in.strips() * out.columns + 2 * in.bytes();
    bytes +=
        layout.plan.keeps_gradient
            ? 2 * rows *
                  (products * in.strips() * (out.strips() * strip_width + out.columns) + 72 * out.planes * out.strips())
            : in.bytes() + out.bytes();
  }
  return bytes;
}

double pass_cycles(const Method& method, const WarpgroupLayout& layout, double chip_rate) {
  const WarpgroupPlan& plan = layout.plan;
  const int turns = divide_up(plan.tiles, plan.teams * plan.blocks);
  const double busy = tile_bytes(layout) / shared_bytes_per_cycle;
  const double per_unit = method.net.activation != Activation::relu || method.run.dropout > 0 ? 10 : 3;
  double waiting = 0;
  for (int level = 1; level < layout.net.layers; ++level)
    waiting += layout.rounds(level) *
               ((plan.keeps_gradient ? 3 : 2) * stage_cycles + (per_unit + 4 * (plan.planes - 1)) * plan.tile_rows);
  waiting += layout.streamed_squares() * stage_cycles / 2;
  const double streamed = 1.0 * layout.streamed_squares() * plan.team_size * strip_square_bytes;
  const int in_block = divide_up(plan.tiles, plan.blocks);
  const double on_chip = std::max(turns * (busy + waiting + 2 * stage_cycles), in_block * busy) + 0.2 * in_block * busy;
  const double stored =
      plan.keeps_gradient ? 0 : 4.0 * plan.planes * plan.slots() * layout.units_before(layout.net.layers);
  const double moved =
      std::min(plan.tiles, plan.blocks) * layout.resident_bytes() + 0.8 * plan.tiles * streamed + stored;
  return std::max({on_chip, in_block * streamed / cache_bytes_per_cycle, moved / chip_rate}) +
         layout.resident_bytes() / cache_bytes_per_cycle;
}

double gradient_cycles(const WarpgroupLayout& layout, double chip_rate) {
  const WarpgroupPlan& plan = layout.plan;
  const double bytes = 4.0 * layout.net.count();
  const double barrier = plan.blocks > 1 ? barrier_cycles : stage_cycles;
  if (plan.keeps_gradient) {
    return 2 * barrier + (plan.teams - 1) * join_cycles + bytes / cache_bytes_per_cycle +
           1.6 * plan.blocks * bytes / chip_rate + 8 * bytes / plan.blocks / crowded_bytes_per_cycle;
  }
  const int jobs = layout.first_square(layout.net.layers) * plan.parts;
  const double job_bytes = 4.0 * plan.planes * strip_width * plan.slots() / plan.parts + 12 * strip_square_bytes;
  const double reading = std::max(divide_up(jobs, plan.blocks) * (job_bytes / cache_bytes_per_cycle + 4 * stage_cycles),
                                  jobs * job_bytes / chip_rate);
  // Later jobs wait for the optimiser's state to be written.
  return reading + 2 * barrier + (8 * divide_up(jobs, plan.blocks) - 4) * stage_cycles +
         (plan.parts > 1 ? barrier + (plan.parts + 6) * bytes / plan.blocks / cache_bytes_per_cycle : 0);
}

bool fits_registers(const WarpgroupLayout& layout) {
  constexpr int registers_per_multiprocessor = 1 << 16;
  constexpr int for_addresses = 60;
  const WarpgroupPlan& plan = layout.plan;
  const int kept = plan.keeps_gradient ? layout.first_sum(layout.net.layers) : 0;
  return kept + plan.tile_rows / 2 + for_addresses <=
         std::min(registers_per_multiprocessor / (plan.warpgroups() * cuda::warpgroup_size), 255);
}

// Fills in the rest, given the teams and the tiles' height.
WarpgroupPlan spread(const Method& method, WarpgroupPlan plan, int multiprocessors) {
  // A part shorter than this does not repay the barrier that parts need.
  constexpr int least_part_rows = 1024;
  const int whole = std::lcm(plan.tile_rows, strip_width);
  plan.tiles = round_up(static_cast<int>(method.run.batch), whole) / plan.tile_rows;
  if (plan.keeps_gradient) {
    plan.blocks = divide_up(plan.tiles, plan.teams * divide_up(plan.tiles, plan.teams * multiprocessors));
    return plan;
  }
  const int squares = warpgroup_layout(method.net, plan).first_square(method.net.layers());
  plan.parts = std::max(std::min(multiprocessors / squares, plan.slots() / least_part_rows), 1);
  plan.blocks = std::min(multiprocessors, std::max(plan.tiles, squares * plan.parts));
  return plan;
}

}  // namespace

std::vector<WarpgroupChoice> warpgroup_choices(const Method& method, int multiprocessors, std::size_t shared_bytes) {
  // The kernel's code grows with the layers and their widths. These also keep the layout's sums within an int.
  constexpr int most_layers = 16;
  constexpr int most_units = 4096;
  const Architecture& net = method.net;
  std::vector<WarpgroupChoice> choices;
  if (net.layers() < 2 || net.layers() > most_layers || net.outputs() > strip_width ||
      std::ranges::max(net.sizes) > most_units)
    return choices;
  const double chip_rate = crowded_bytes_per_cycle * multiprocessors;
  const auto consider = [&](WarpgroupPlan teams) {
    teams.planes = method.allows_half ? 1 : 3;
    WarpgroupLayout layout = warpgroup_layout(net, spread(method, teams, multiprocessors));
    if (!fits_registers(layout)) return;
    const auto fits = [&] { return std::cmp_less_equal(layout.bytes(), shared_bytes); };
    // Streamed weights need a few slots to keep the copies going.
    for (int slots = most_weight_slots; !fits() && slots >= 3; --slots) layout.plan.weight_slots = slots;
    if (fits())
      choices.push_back({layout.plan, pass_cycles(method, layout, chip_rate) + gradient_cycles(layout, chip_rate)});
  };
  for (const int rows : {16, 32, 48, 64, 96, 128}) {
    for (const int size : {1, 2, 4}) {
      for (int teams = 1; teams * size <= most_warpgroups; ++teams) {
        consider({.teams = teams, .team_size = size, .tile_rows = rows, .keeps_gradient = true});
        // The second phase wants all the warpgroups, but three planes may leave room for only half.
        if (teams * size == most_warpgroups || (teams * size == most_warpgroups / 2 && !method.allows_half))
          consider({.teams = teams, .team_size = size, .tile_rows = rows});
      }
    }
  }
  std::ranges::stable_sort(choices, {}, &WarpgroupChoice::cycles);
  return choices;
}

}  // namespace kernfit::mlp::gpu
