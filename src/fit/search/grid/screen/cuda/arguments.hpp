// What the host passes to the sweep's kernel. NVRTC reads this file too.
#pragma once

#include "fit/search/grid/screen/layout.hpp"

namespace kernfit::fitting::gpu {

constexpr u32 block_threads = 128;
// A kernel's arguments may take 4 KB.
constexpr int most_outer_axes = 64;
constexpr int most_tables = 448;

// The hits follow it in memory, so that one copy fetches both.
struct alignas(16) HitCount {
  u32 found;
};

template <class Real>
struct Arguments {
  HitCount* count;
  Hit* hits;
  u32 room;
  Real limit;
  // The same, or infinity if no point is to be left early.
  Real exit_limit;
  // Whether each thread is to report only its best point.
  bool scouts;

  Scatter order;
  u32 first_turn;
  u32 lines;
  u32 positions;
  u32 rows;
  // The positions that a thread takes, or a warp if the plan runs across rows.
  u32 segment;
  u32 extents[most_outer_axes];
  const Real* tables[most_tables];
};

}  // namespace kernfit::fitting::gpu
