// The GPU's own ways to multiply, and what each is expected to take. bench/methods.cpp sets the estimates beside the
// clock.
#pragma once

#include <vector>

#include "linalg/cuda/check.hpp"
#include "linalg/cuda/ranges.hpp"

namespace kernfit::linalg::gpu {

// How tiles of so many rows and columns cover one batch of c.
struct TileGrid {
  int rows = 0;
  int columns = 0;
  i64 down = 0;
  i64 across = 0;
};

struct TiledPlan {
  Tile tile;
  // A deep product with few tiles is cut along its depth, for a second kernel to add up.
  i64 slices = 1;
  // Whether it works out cᵀ = bᵀ aᵀ.
  bool is_transposed = false;
  double seconds = 0;
};

// Every tile that can work out `product`.
std::vector<Tile> tiles_for(const Product& product, const GpuInfo& gpu);
TileGrid grid_of(const Product& product, const Tile& tile, const GpuInfo& gpu);
TiledPlan plan_tiled(const Product& product, const Tile& tile, const GpuInfo& gpu);
// The quickest.
TiledPlan plan_tiled(const Product& product, const GpuInfo& gpu);
void multiply_tiled(const Product& product, const TiledPlan& plan, const Session& session);

// Integer inputs are first cut into planes of bytes. A fused method multiplies them in one kernel of our own, which
// needs Hopper. The others call cuBLAS.
struct ByteMethod {
  bool has_residues = false;
  bool is_fused = false;
};

constexpr std::array<ByteMethod, 4> byte_methods{{{false, false}, {false, true}, {true, false}, {true, true}}};

struct BytePlan {
  ByteMethod method;
  // The digits of each input, or the moduli.
  int a_planes = 0;
  int b_planes = 0;
  // The sums that make up an element of c: one for each level of digits, or for each modulus.
  int parts = 0;
  // The most steps whose sums fit int32.
  i64 deepest = 0;
  std::size_t workspace_bytes = most_workspace_bytes;
  double seconds = 0;

  int byte_products() const;
  // Of the parts that go to memory, for each element of c.
  int part_bytes() const { return parts * (!method.is_fused ? 4 : method.has_residues ? 1 : 0); }
};

// Unset if the method cannot work out `product`.
std::optional<BytePlan> plan_bytes(const Product& product, const Ranges& ranges, ByteMethod method, const GpuInfo& gpu);
// The quickest.
BytePlan plan_bytes(const Product& product, const Ranges& ranges, const GpuInfo& gpu);
void multiply_bytes(const Product& product, const BytePlan& plan, const Session& session, Check* check = nullptr);

}  // namespace kernfit::linalg::gpu
