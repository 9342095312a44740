// Launching a product in tiles.
#include <algorithm>
#include <limits>

#include "kernfit/error.hpp"
#include "linalg/cuda/methods.hpp"

namespace kernfit::linalg::gpu {
namespace {

// For the tensor tile's wide loads.
bool lies_in_quads(const Matrix& lines, i64 depth) {
  const auto quad_bytes = static_cast<std::uintptr_t>(std::min(4 * size_of(lines.type), 16));
  const auto offsets = static_cast<std::uintptr_t>((lines.row | lines.batch) * size_of(lines.type));
  return lines.column == 1 && depth % 4 == 0 &&
         (reinterpret_cast<std::uintptr_t>(lines.data) | offsets) % quad_bytes == 0;
}

}  // namespace

void multiply_tiled(const Product& given, const TiledPlan& plan, const Session& session) {
  const Product product = plan.is_transposed ? given.transposed() : given;
  const TileGrid grid = grid_of(product, plan.tile, session.gpu());
  const i64 tiles = product.batches * grid.down * grid.across;
  if (tiles > std::numeric_limits<int>::max()) {
    throw DeviceError("the product has over 2^31 tiles, too many for one call. Split its batch.");
  }
  const Matrix b = product.b.transposed();
  const auto is_along = [&](const Matrix& lines, i64 count) {
    return plan.tile.method == Tile::Method::registers ? is_along_depth(lines, count)
                                                       : lies_in_quads(lines, product.depth);
  };
  KernelKey key{KernelKey::Kind::tiled,
                Element::of(product.a),
                Element::of(b),
                Element::of(product.c),
                {is_along(product.a, product.rows), is_along(b, product.columns)},
                plan.tile,
                narrowest_ring_of(product)};
  TiledArguments arguments{.a = strided(product.a),
                           .b = strided(b),
                           .c = strided(product.c),
                           .rows = product.rows,
                           .columns = product.columns,
                           .depth = product.depth,
                           .tile_rows = grid.rows,
                           .tile_columns = grid.columns,
                           .tiles_down = static_cast<u32>(grid.down),
                           .tiles_across = static_cast<u32>(grid.across),
                           .modulus = Modulus(product.modulus)};
  if (plan.slices == 1) return session.run(key, tiles, arguments);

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
  session.run(key, tiles * slices, arguments);
  session.run({.kind = KernelKey::Kind::join_slices, .c = Element::of(product.c), .ring = ring_of(product)},
              divide_up<i64>(product.rows * pitch / 4, block_threads),
              JoinArguments{parts.get(), pitch, product.rows * pitch, static_cast<int>(slices), false,
                            strided(product.c), product.rows, product.columns, arguments.modulus, 1});
}

}  // namespace kernfit::linalg::gpu
