// What the host passes to the kernels of branch and bound.
#pragma once

#include "fit/search/grid/bounds/cells.hpp"

namespace kernfit::fitting::gpu {

constexpr u32 halving_threads = 256;

struct HalvingArguments {
  // Column by column.
  const double* columns;
  const Ruler* rulers;
  const Ends* tables;
  // The shape of a half.
  const int* shifts;
  u64 rows;

  const u64* cells;
  u32 count;
  Halving halving;
  double limit;

  // A bit for each half that is kept, and their number in each block.
  u32* votes;
  u32* block_counts;
  u64* kept;
  u32* kept_count;
};

}  // namespace kernfit::fitting::gpu
