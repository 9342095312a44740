// The shapes of `block_product`'s tiles, which the host needs in order to size a launch.
#pragma once

#include "core/portable.hpp"

namespace kernfit::cuda {

// Sixteen bytes of padding put eight consecutive rows of a matrix in shared memory on different banks.
KERNFIT_INLINE constexpr int shared_stride(int columns, int number_bytes) {
  return round_up(columns, 16) + 16 / number_bytes;
}

// The bits of 1 in fp16.
constexpr unsigned short half_one = 0x3C00;

constexpr int warpgroup_size = 128;
constexpr int product_threads = 256;
// Enough for three stages of any tile, and within the 64 KB of sm_75.
constexpr int product_shared_bytes = 61 << 10;

// Warps that are not needed to cover the tile share out its terms.
struct TileShape {
  int rows;
  int columns;
  int warps_down;
  int warps_across;
  // The length of a factor's row in one stage of the pipeline.
  int stage_bytes;
};

// Small tiles spread a small product over the chip; large ones reuse each load more. Tiny ones are for a
// product with many terms and few sums.
enum class TileSize : unsigned char { small, tiny, medium, large };

KERNFIT_INLINE constexpr TileShape tile_shape(TileSize size, int real_bytes) {
  if (size == TileSize::tiny) return {16, 16, 1, 1, 512};
  if (size == TileSize::small) return {32, 32, 2, 2, 256};
  if (size == TileSize::medium || real_bytes == 8) return {64, 64, 2, 4, 128};
  return {128, 64, 4, 2, 64};
}

}  // namespace kernfit::cuda
