// Sharing a product in shared memory among a block's warps.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "runtime/cuda/device/warp_product.cuh"

namespace kernfit::mlp::gpu {

struct WarpTile {
  int down;
  int across;
};

// The tile, in squares, that finishes a product soonest: larger ones load less, smaller ones keep more warps busy.
__device__ constexpr WarpTile best_warp_tile(int squares_down, int squares_across, int warps, int max_squares) {
  WarpTile best{1, 1};
  int least_cost = 1 << 30;
  for (int down = 1; down <= max_squares; ++down) {
    for (int across = 1; down * across <= max_squares; ++across) {
      if (squares_down % down != 0 || squares_across % across != 0) continue;
      const int rounds = divide_up(squares_down / down * (squares_across / across), warps);
      const int cost = rounds * (1 + down + across + 2 * down * across);
      if (cost >= least_cost) continue;
      best = {down, across};
      least_cost = cost;
    }
  }
  return best;
}

// Shares a Rows × Columns product among the warps, calling `work(sums, row, column)` with zeroed sums for each tile.
// It deals from `next_warp` on and moves that, so that products side by side fall on different warps. With
// `Copies`, so many neighbouring blocks of the grid hold the same factors, and all their warps share it.
template <class Config, int Rows, int Columns, int Copies = 1, class Work>
__device__ __forceinline__ void for_each_tile(u32& next_warp, const Work& work) {
  using Real = typename Config::Real;
  constexpr int warps = Config::threads / warp_size * Copies;
  const u32 warp = warp_index() * Copies + blockIdx.x % Copies;
  constexpr int down = divide_up(Rows, square);
  constexpr int across = divide_up(Columns, square);
  constexpr WarpTile tile = best_warp_tile(down, across, warps, 16 / sizeof(Real));
  constexpr int tile_rows = tile.down * square;
  constexpr int tile_columns = tile.across * square;
  constexpr u32 tiles_across = across / tile.across;
  constexpr u32 tiles = down / tile.down * tiles_across;
#pragma unroll 1
  for (u32 round = 0; round < divide_up<u32>(tiles, warps); ++round) {
    const u32 index = round * warps + (warp + warps - next_warp) % warps;
    if (index >= tiles) break;
    WarpSums<Real, tile.down, tile.across> sums;
    work(sums, index / tiles_across * tile_rows, index % tiles_across * tile_columns);
  }
  next_warp = (next_warp + tiles) % warps;
}

}  // namespace kernfit::mlp::gpu
