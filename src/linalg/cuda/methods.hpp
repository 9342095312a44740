// The GPU's own ways to multiply, and what each is expected to take. bench/methods.cpp sets the estimates beside the
// clock.
#pragma once

#include <vector>

#include "linalg/cuda/check.hpp"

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

// For integers only.
struct DigitPlan {
  // In one kernel of our own, and not a level at a time by cuBLAS. That needs Hopper, and a result of up to 32 bits.
  bool is_fused = false;
  std::size_t workspace_bytes = most_workspace_bytes;
  // With every digit in use.
  double seconds = 0;
};

bool can_fuse_digits(const Product& product, const GpuInfo& gpu);
DigitPlan plan_digits(const Product& product, bool is_fused, const GpuInfo& gpu);
// The quicker.
DigitPlan plan_digits(const Product& product, const GpuInfo& gpu);
void multiply_by_digits(const Product& product, const DigitPlan& plan, const Session& session,
                        const Check* check = nullptr);

}  // namespace kernfit::linalg::gpu
