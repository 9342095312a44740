// Choosing a tile. The estimates are in cycles of a multiprocessor, fitted to an H100 and an H200.
#include <algorithm>

#include "linalg/cuda/methods.hpp"

namespace kernfit::linalg::gpu {
namespace {

using Method = Tile::Method;

// For one block that has a multiprocessor to itself.
struct Costs {
  // Of a step of the depth: the work, and the wait for its loads.
  double step;
  double latency;
  double store;
  double resident_blocks;
};

Costs register_costs(const Product& product, const Tile& tile) {
  const RingKind ring = narrowest_ring_of(product);
  const bool is_wide = sum_type(product.c.type, ring) == DType::uint64;
  const double multiply = ring == RingKind::plain ? (is_wide ? 18.5 : 4.5) : (is_wide ? 40 : 13);
  const double store = ring == RingKind::plain ? 30 : 200;
  constexpr double load = 14;
  const double sums = tile.rows * tile.columns;
  const double step = (multiply * sums + 2 * (tile.rows + tile.columns)) / tile.slices() +
                      load * (tile.height() + tile.width()) / block_threads;
  return {tile.depth * step, 900, store * sums, 3};
}

Costs tensor_costs(const Product& product, const Tile& tile, const TileGrid& grid, const GpuInfo& gpu) {
  const BytePlan digits{.a_planes = digit_count(product.a.type, product.c.type),
                        .b_planes = digit_count(product.b.type, product.c.type),
                        .parts = size_of(product.c.type)};
  const double words = size_of(sum_type(product)) / 4.0;
  // For each step and column of 128 rows.
  const double multiply = digits.byte_products() * (gpu.compute_capability >= 90 ? 0.05 : 0.12);
  const double store = 14 * words * grid.columns;
  if (tile.method == Method::deep)
    return {1100 + tile.depth * grid.columns * (multiply + 0.32 * words * words), 2500, store, 2};
  const double groups = static_cast<double>(grid.rows) / tile.height();
  return {groups * (300 + tile.depth * (14 * words + grid.columns * multiply) + store), 1500 * (1 + groups), 1000, 2};
}

}  // namespace

std::vector<Tile> tiles_for(const Product& product, const GpuInfo& gpu) {
  const bool is_wide = size_of(sum_type(product)) == 8;
  const int sliced_depth = is_wide ? 128 : 256;
  // For small products, for a few columns, and for a few rows.
  std::vector<Tile> tiles{{4, 8, 4, 2, sliced_depth},  {16, 1, 1, 1, 256},          {1, 16, 1, 1, 256},
                          {16, 1, 1, 4, sliced_depth}, {1, 16, 4, 1, sliced_depth}, {16, 16, 2, 2, 32},
                          {16, 16, 4, 1, 16},          {16, 16, 1, 4, 16},          {16, 16, 1, 1, 16}};
  // A modular sum takes six registers.
  tiles.push_back({16, 16, 4, product.modulus == 0 ? 4 : 2, 16});
  if (!is_wide) tiles.insert(tiles.end(), {{16, 16, 6, 6, 16}, {16, 16, 7, 7, 16}, {16, 16, 8, 8, 16}});
  if (is_float(product.c.type) || product.modulus != 0 || gpu.compute_capability < 80) return tiles;

  const int chunk = is_wide ? 32 : 64;
  for (int columns = 4; columns <= chunk / 4; columns *= 2) tiles.push_back({64, 4, 2, columns, chunk, Method::deep});
  // The shallowest that will do, and as wide as 32 KiB of digits allow.
  const int depth = product.depth <= 32 ? 32 : product.depth <= 64 ? 64 : 128;
  if (product.depth <= 2 * chunk) tiles.push_back({64, 4, 2, depth <= chunk ? 32 : 16, depth, Method::shallow});
  return tiles;
}

TileGrid grid_of(const Product& product, const Tile& tile, const GpuInfo& gpu) {
  TileGrid grid{tile.height(), tile.width()};
  grid.across = divide_up<i64>(product.columns, grid.columns);
  if (tile.method == Method::shallow) {
    // Its tiles are equally wide, and so tall that they make one wave, or else several.
    constexpr i64 most_groups = 8;
    grid.columns = static_cast<int>(round_up<i64>(divide_up(product.columns, grid.across), 8));
    const i64 groups = product.batches * grid.across * divide_up<i64>(product.rows, grid.rows);
    const i64 wave = i64{least_resident_blocks(tile, product.c.type)} * gpu.multiprocessors;
    const i64 own_groups = divide_up(groups, wave * divide_up(groups, wave * most_groups));
    grid.rows *= static_cast<int>(std::min(own_groups, divide_up<i64>(product.rows, grid.rows)));
  }
  grid.down = divide_up<i64>(product.rows, grid.rows);
  return grid;
}

TiledPlan plan_tiled(const Product& given, const Tile& tile, const GpuInfo& gpu) {
  constexpr double launch = 4000;
  constexpr double joining_a_slice = 225;
  // A tensor tile is tall, and has no wide twin. Turned, it writes c across its memory, so it must save a good part.
  const auto area = [&](i64 rows, i64 columns) {
    return static_cast<double>(round_up<i64>(rows, tile.height()) * round_up<i64>(columns, 16));
  };
  const bool is_transposed =
      tile.method != Method::registers && 1.25 * area(given.columns, given.rows) < area(given.rows, given.columns);
  const Product product = is_transposed ? given.transposed() : given;
  const TileGrid grid = grid_of(product, tile, gpu);
  const i64 tiles = product.batches * grid.down * grid.across;
  const i64 steps = divide_up<i64>(product.depth, tile.depth);
  TiledPlan plan{.tile = tile, .is_transposed = is_transposed};
  if (product.batches == 1 && tiles < 2 * gpu.multiprocessors)
    plan.slices =
        std::max<i64>(std::min({4 * gpu.multiprocessors / tiles, i64{2} * gpu.multiprocessors, steps / 8}), 1);
  const Costs costs =
      tile.method == Method::registers ? register_costs(product, tile) : tensor_costs(product, tile, grid, gpu);
  const auto waves = static_cast<double>(divide_up<i64>(tiles * plan.slices, gpu.multiprocessors));
  const auto own_steps = static_cast<double>(divide_up(steps, plan.slices));
  const double busy = waves * (own_steps * costs.step + costs.store + 300);
  const double waiting = std::max(waves / costs.resident_blocks, 1.0) * (own_steps * costs.latency + 900);
  const double joining = plan.slices > 1 ? 2 * launch + joining_a_slice * static_cast<double>(plan.slices) : 0;
  plan.seconds = (std::hypot(busy, waiting) + launch + joining) / (1e6 * gpu.clock_mhz);
  return plan;
}

TiledPlan plan_tiled(const Product& product, const GpuInfo& gpu) {
  TiledPlan best{.seconds = INFINITY};
  for (const Tile& tile : tiles_for(product, gpu))
    best = std::ranges::min(best, plan_tiled(product, tile, gpu), {}, &TiledPlan::seconds);
  return best;
}

}  // namespace kernfit::linalg::gpu
