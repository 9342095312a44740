// The interval rules as SIMD instructions, each over a batch of cells.
#pragma once

#include "fit/search/grid/bounds/program.hpp"
#include "runtime/isa.hpp"

namespace kernfit::fitting::cpu {

constexpr int batch_cells = 32;

// An interval for each cell of a batch.
struct alignas(64) Ranges {
  double low[batch_cells];
  double high[batch_cells];
  double nan[batch_cells];
};

// The first lane of each vector that still holds a cell within the limit.
struct LiveLanes {
  int starts[batch_cells];
  int count;
};

struct BoundKernels {
  using Rule = void (*)(const Ranges& a, const Ranges& b, const Ranges& c, Ranges& result, const LiveLanes& live);

  int lanes;
  Rule (*find_rule)(Op op, BoundRule rule);
  void (*fill)(double value, Ranges& result, const LiveLanes& live);
  // Adds the least of each term to `bounds`, and drops the vectors that are now wholly above `limit`.
  void (*add_terms)(const Ranges& terms, double* bounds, double limit, LiveLanes& live);
};

template <Isa Set>
BoundKernels bound_kernels_for();

}  // namespace kernfit::fitting::cpu
