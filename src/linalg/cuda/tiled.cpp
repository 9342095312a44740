// Choosing a tile, and launching it.
#include <algorithm>
#include <limits>

#include "kernfit/error.hpp"
#include "linalg/cuda/methods.hpp"

namespace kernfit::linalg::gpu {
namespace {

std::vector<Tile> list_tiles(bool is_wide) {
  const int sliced_depth = is_wide ? 128 : 256;
  // For small products, for a few columns, and for a few rows.
  std::vector<Tile> tiles{{4, 8, 4, 2, sliced_depth},  {16, 1, 1, 1, 256},          {1, 16, 1, 1, 256},
                          {16, 1, 1, 4, sliced_depth}, {1, 16, 4, 1, sliced_depth}, {16, 16, 2, 2, 32},
                          {16, 16, 4, 4, 16},          {16, 16, 4, 1, 16},          {16, 16, 1, 4, 16},
                          {16, 16, 1, 1, 16}};
  if (!is_wide) tiles.insert(tiles.end(), {{16, 16, 6, 6, 16}, {16, 16, 7, 7, 16}, {16, 16, 8, 8, 16}});
  return tiles;
}

i64 count_tiles(const Product& product, const Tile& tile) {
  return product.batches * divide_up<i64>(product.rows, tile.down * tile.rows) *
         divide_up<i64>(product.columns, tile.across * tile.columns);
}

constexpr i64 most_blocks = std::numeric_limits<int>::max();

}  // namespace

const std::vector<Tile>& tiles_for(DType type) {
  static const std::array both{list_tiles(false), list_tiles(true)};
  return both[size_of(type) == 8 ? 1 : 0];
}

TiledPlan plan_tiled(const Product& product, const Tile& tile, const GpuInfo& gpu) {
  // In cycles, and for instructions in those of a multiprocessor that runs one for each thread of a block.
  constexpr double memory_latency = 900;
  constexpr double launch = 4000;
  constexpr double load = 14;
  constexpr double store = 30;
  constexpr double resident_blocks = 3;
  const double multiply = size_of(product.c.type) == 8 && !is_float(product.c.type) ? 18.5 : 4.5;

  const i64 tiles = count_tiles(product, tile);
  const i64 steps = divide_up<i64>(product.depth, tile.depth);
  TiledPlan plan{tile};
  if (product.batches == 1 && tiles < 2 * gpu.multiprocessors)
    plan.slices =
        std::max<i64>(std::min({4 * gpu.multiprocessors / tiles, i64{2} * gpu.multiprocessors, steps / 8}), 1);
  const double sums = tile.rows * tile.columns;
  const double step = tile.depth * ((multiply * sums + 2 * (tile.rows + tile.columns)) / tile.slices() +
                                    load * (tile.down * tile.rows + tile.across * tile.columns) / block_threads);
  const auto waves = static_cast<double>(divide_up<i64>(tiles * plan.slices, gpu.multiprocessors));
  const auto own_steps = static_cast<double>(divide_up(steps, plan.slices));
  const double busy = waves * (own_steps * step + store * sums + 300);
  const double waiting = std::max(waves / resident_blocks, 1.0) * (own_steps + 1) * memory_latency;
  const double joining = plan.slices > 1 ? 2 * launch + memory_latency / 4 * static_cast<double>(plan.slices) : 0;
  plan.seconds = (std::sqrt(busy * busy + waiting * waiting) + launch + joining) / (1e6 * gpu.clock_mhz);
  return plan;
}

TiledPlan plan_tiled(const Product& product, const GpuInfo& gpu) {
  TiledPlan best{.seconds = INFINITY};
  for (const Tile& tile : tiles_for(product.c.type))
    best = std::ranges::min(best, plan_tiled(product, tile, gpu), {}, &TiledPlan::seconds);
  return best;
}

void multiply_tiled(const Product& product, const TiledPlan& plan, const Session& session) {
  if (count_tiles(product, plan.tile) > most_blocks) {
    throw DeviceError("the product has over 2^31 tiles, too many for one call. Split its batch.");
  }
  const Matrix b = product.b.transposed();
  KernelKey key{KernelKey::Kind::tiled,
                Element::of(product.a),
                Element::of(b),
                Element::of(product.c),
                {is_along_depth(product.a, product.rows), is_along_depth(b, product.columns)},
                plan.tile};
  TiledArguments arguments{strided(product.a),
                           strided(b),
                           strided(product.c),
                           product.rows,
                           product.columns,
                           product.depth,
                           static_cast<u32>(divide_up<i64>(product.rows, plan.tile.down * plan.tile.rows)),
                           static_cast<u32>(divide_up<i64>(product.columns, plan.tile.across * plan.tile.columns))};
  if (plan.slices == 1) return session.run(key, count_tiles(product, plan.tile), arguments);

  const i64 depth = round_up<i64>(divide_up(product.depth, plan.slices), plan.tile.depth);
  const i64 slices = divide_up(product.depth, depth);
  const i64 pitch = round_up<i64>(product.columns, 4);
  key.c = {sum_type(product.c.type)};
  const std::size_t bytes = slices * product.rows * pitch * size_of(key.c.type);
  const Workspace parts = session.borrow(bytes);
  // The padding is read with the columns beside it.
  if (pitch > product.columns) session.stream().clear(parts.get(), bytes);
  arguments.a.batch = depth * arguments.a.step;
  arguments.b.batch = depth * arguments.b.step;
  arguments.c = {parts.get(), pitch, 1, product.rows * pitch};
  arguments.slice_depth = depth;
  session.run(key, count_tiles(product, plan.tile) * slices, arguments);
  session.run({.kind = KernelKey::Kind::join_slices, .c = Element::of(product.c)},
              divide_up<i64>(product.rows * pitch / 4, block_threads),
              JoinArguments{parts.get(), pitch, product.rows * pitch, static_cast<int>(slices), 0, false,
                            strided(product.c), product.rows, product.columns});
}

}  // namespace kernfit::linalg::gpu
