// Choosing a tile, and launching it.
#include <algorithm>
#include <limits>

#include "kernfit/error.hpp"
#include "linalg/cuda/methods.hpp"

namespace kernfit::linalg::gpu {
namespace {

i64 count_tiles(const Product& product, const Tile& tile) {
  return product.batches * divide_up<i64>(product.rows, tile.down * tile.rows) *
         divide_up<i64>(product.columns, tile.across * tile.columns);
}

constexpr i64 most_blocks = std::numeric_limits<int>::max();

// For the tensor tile's wide loads.
bool lies_in_quads(const Matrix& lines, i64 depth) {
  const auto quad_bytes = static_cast<std::uintptr_t>(std::min(4 * size_of(lines.type), 16));
  const auto offsets = static_cast<std::uintptr_t>((lines.row | lines.batch) * size_of(lines.type));
  return lines.column == 1 && depth % 4 == 0 &&
         (reinterpret_cast<std::uintptr_t>(lines.data) | offsets) % quad_bytes == 0;
}

// In cycles of a multiprocessor that runs one block.
struct Costs {
  double step;
  double store;
  double resident_blocks;
};

Costs costs_of(const Product& product, const Tile& tile, const GpuInfo& gpu) {
  const double sums = tile.rows * tile.columns;
  const double loads = static_cast<double>(tile.down * tile.rows + tile.across * tile.columns) / block_threads;
  const RingKind ring = narrowest_ring_of(product);
  const bool is_wide = sum_type(product.c.type, ring) == DType::uint64;
  if (tile.is_tensor) {
    const BytePlan digits{.a_planes = digit_count(product.a.type, product.c.type),
                          .b_planes = digit_count(product.b.type, product.c.type),
                          .parts = size_of(product.c.type)};
    const double byte_rate = gpu.compute_capability >= 90 ? 2200 : 1000;
    const double multiply = digits.byte_products() * block_threads / byte_rate;
    return {tile.depth * (multiply * sums + (is_wide ? 40 : 20) * loads), (is_wide ? 30 : 15) * sums, 2};
  }
  // Each is for an instruction, or a few, in every thread.
  const double multiply = ring == RingKind::plain ? (is_wide ? 18.5 : 4.5) : (is_wide ? 50 : 18);
  const double store = ring == RingKind::plain ? 30 : 200;
  return {tile.depth * ((multiply * sums + 2 * (tile.rows + tile.columns)) / tile.slices() + 14 * loads), store * sums,
          3};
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
  if (product.modulus != 0) return tiles.push_back({16, 16, 4, 2, 16}), tiles;
  tiles.push_back({16, 16, 4, 4, 16});
  if (!is_wide) tiles.insert(tiles.end(), {{16, 16, 6, 6, 16}, {16, 16, 7, 7, 16}, {16, 16, 8, 8, 16}});
  if (is_float(product.c.type) || gpu.compute_capability < 80) return tiles;
  for (const int columns : {4, 8, 16}) {
    tiles.push_back({64, 4, 2, columns, 32, true});
    if (!is_wide) tiles.push_back({64, 4, 2, columns, 64, true});
  }
  return tiles;
}

TiledPlan plan_tiled(const Product& product, const Tile& tile, const GpuInfo& gpu) {
  // In cycles.
  constexpr double memory_latency = 900;
  constexpr double launch = 4000;
  // A tensor tile is tall, and has no wide twin.
  const bool is_transposed =
      tile.is_tensor && count_tiles(product.transposed(), tile) * 3 < count_tiles(product, tile) * 2;
  const i64 tiles = count_tiles(is_transposed ? product.transposed() : product, tile);
  const i64 steps = divide_up<i64>(product.depth, tile.depth);
  TiledPlan plan{.tile = tile, .is_transposed = is_transposed};
  if (product.batches == 1 && tiles < 2 * gpu.multiprocessors)
    plan.slices =
        std::max<i64>(std::min({4 * gpu.multiprocessors / tiles, i64{2} * gpu.multiprocessors, steps / 8}), 1);
  const Costs costs = costs_of(product, tile, gpu);
  const auto waves = static_cast<double>(divide_up<i64>(tiles * plan.slices, gpu.multiprocessors));
  const auto own_steps = static_cast<double>(divide_up(steps, plan.slices));
  const double busy = waves * (own_steps * costs.step + costs.store + 300);
  const double waiting = std::max(waves / costs.resident_blocks, 1.0) * (own_steps + 1) * memory_latency;
  const double joining = plan.slices > 1 ? 2 * launch + memory_latency / 4 * static_cast<double>(plan.slices) : 0;
  plan.seconds = (std::hypot(busy, waiting) + launch + joining) / (1e6 * gpu.clock_mhz);
  return plan;
}

TiledPlan plan_tiled(const Product& product, const GpuInfo& gpu) {
  TiledPlan best{.seconds = INFINITY};
  for (const Tile& tile : tiles_for(product, gpu))
    best = std::ranges::min(best, plan_tiled(product, tile, gpu), {}, &TiledPlan::seconds);
  return best;
}

void multiply_tiled(const Product& given, const TiledPlan& plan, const Session& session) {
  const Product product = plan.is_transposed ? given.transposed() : given;
  if (count_tiles(product, plan.tile) > most_blocks) {
    throw DeviceError("the product has over 2^31 tiles, too many for one call. Split its batch.");
  }
  const Matrix b = product.b.transposed();
  const auto is_along = [&](const Matrix& lines, i64 count) {
    return plan.tile.is_tensor ? lies_in_quads(lines, product.depth) : is_along_depth(lines, count);
  };
  KernelKey key{plan.tile.is_tensor ? KernelKey::Kind::tensor_tile : KernelKey::Kind::tiled,
                Element::of(product.a),
                Element::of(b),
                Element::of(product.c),
                {is_along(product.a, product.rows), is_along(b, product.columns)},
                plan.tile,
                narrowest_ring_of(product)};
  TiledArguments arguments{
      .a = strided(product.a),
      .b = strided(b),
      .c = strided(product.c),
      .rows = product.rows,
      .columns = product.columns,
      .depth = product.depth,
      .tiles_down = static_cast<u32>(divide_up<i64>(product.rows, plan.tile.down * plan.tile.rows)),
      .tiles_across = static_cast<u32>(divide_up<i64>(product.columns, plan.tile.across * plan.tile.columns)),
      .modulus = Modulus(product.modulus)};
  if (plan.slices == 1) return session.run(key, count_tiles(product, plan.tile), arguments);

  const i64 depth = round_up<i64>(divide_up(product.depth, plan.slices), plan.tile.depth);
  const i64 slices = divide_up(product.depth, depth);
  const i64 pitch = round_up<i64>(product.columns, 4);
  key.c = {sum_type(product)};
  const std::size_t bytes = slices * product.rows * pitch * size_of(key.c.type);
  const Workspace parts = session.borrow(bytes);
  // The padding is read with the columns beside it.
  if (pitch > product.columns) session.stream().clear(parts.get(), bytes);
  arguments.a.batch = depth * arguments.a.step;
  arguments.b.batch = depth * arguments.b.step;
  arguments.c = {parts.get(), pitch, 1, product.rows * pitch};
  arguments.slice_depth = depth;
  session.run(key, count_tiles(product, plan.tile) * slices, arguments);
  session.run({.kind = KernelKey::Kind::join_slices, .c = Element::of(product.c), .ring = ring_of(product)},
              divide_up<i64>(product.rows * pitch / 4, block_threads),
              JoinArguments{parts.get(), pitch, product.rows * pitch, static_cast<int>(slices), false,
                            strided(product.c), product.rows, product.columns, arguments.modulus, 1});
}

}  // namespace kernfit::linalg::gpu
