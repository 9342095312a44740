// The GPU's own ways to multiply, and what each is expected to take. bench/methods.cpp sets the estimates beside the
// clock.
#pragma once

#include <vector>

#include "linalg/cuda/session.hpp"

namespace kernfit::linalg::gpu {

struct TiledPlan {
  Tile tile;
  // A deep product with few tiles is cut along its depth, for a second kernel to add up.
  i64 slices = 1;
  double seconds = 0;
};

// Every tile that suits a result of `type`.
const std::vector<Tile>& tiles_for(DType type);
TiledPlan plan_tiled(const Product& product, const Tile& tile, const GpuInfo& gpu);
// The quickest.
TiledPlan plan_tiled(const Product& product, const GpuInfo& gpu);
void multiply_tiled(const Product& product, const TiledPlan& plan, const Session& session);

// For integers only. The estimate takes every digit to be in use.
double estimate_by_digits(const Product& product, const GpuInfo& gpu);
void multiply_by_digits(const Product& product, const Session& session,
                        std::size_t workspace_bytes = most_workspace_bytes);

}  // namespace kernfit::linalg::gpu
