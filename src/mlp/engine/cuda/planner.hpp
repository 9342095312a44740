// Choosing how a net is trained on a given card. It needs no GPU.
#pragma once

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "kernfit/device.hpp"
#include "mlp/engine/cuda/prediction_layout.hpp"
#include "mlp/engine/cuda/warpgroup_layout.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp::gpu {

struct WarpPlan {};

struct FusedPlan {
  Team team = Team::block;
  int blocks = 1;
  int threads = 512;
  int chunk_rows = 16;
  // For each block.
  int chunks_per_step = 1;
  // A grid with one chunk a block may run so many copies of each. They repeat the passes, and share out the gradient.
  int copies = 1;
};

struct ChainedPlan {
  int threads = 32;
  // Of 16 rows, for each warp that has rows.
  int strips = 1;
  int chunk_rows = 16;
  int chunks_per_step = 1;
  bool has_state_on_chip = false;
  // How many nets are meant to share a multiprocessor.
  int residents = 1;
};

struct StreamedPlan {
  int blocks = 1;
  // The pieces that a batch is cut into for the gradient.
  int parts = 1;
  // A product takes large tiles if that makes at least this many.
  int least_large_tiles = 1;
};

struct Plan {
  std::variant<WarpPlan, FusedPlan, StreamedPlan, ChainedPlan, WarpgroupPlan> kind;
  // The generation whose instructions it uses.
  int capability = 0;
  int real_bytes = 4;
  int operand_bytes = 4;
  // How many times as long its arithmetic takes as on a card with fast f64.
  double slowdown = 1;
  bool has_dropout = false;
  // The most blocks that share the evaluation of one net.
  int evaluators = 1;
  // An estimate for a step of every net on the card, good to about a factor of two.
  double step_seconds = 0;

  std::string description() const;
};

// Every plan that can train this net on this card, the fastest first. There is always a streamed one. `net_count` is
// how many nets share the card: alone a net takes many blocks, for latency, and among many nets few, for throughput.
std::vector<Plan> possible_plans(const Method& method, const GpuInfo& gpu, int real_bytes, std::size_t net_count);

u32 slots_per_step(const Method& method, const Plan& plan);
FusedLayout fused_layout(const Architecture& net, const Plan& plan, int chunk_rows);
ChainedLayout chained_layout(const Method& method, const ChainedPlan& chained);
WarpgroupLayout warpgroup_layout(const Architecture& net, const WarpgroupPlan& plan);
int chained_state_arrays(const Method& method, const ChainedPlan& chained);
std::size_t tile_count(std::size_t rows, std::size_t columns, cuda::TileSize size, int real_bytes);
std::size_t gradient_tiles(const Architecture& net, cuda::TileSize size, int real_bytes);
// The numbers that a net needs at `StatePointers::partial_gradients`.
std::size_t partial_gradient_count(const Method& method, const Plan& plan);
// Calls `visit(place in Weights, place in Layout, length)` for each row of weights or biases.
template <class Visit>
void for_each_weight_row(const Architecture& net, const Visit& visit) {
  const Layout layout{net.sizes.data(), net.layers()};
  std::size_t index = 0;
  for (int layer = 0; layer < net.layers(); ++layer) {
    const int outputs = net.sizes[layer + 1];
    const int first = layout.weights(layer);
    for (int input = 0; input <= net.sizes[layer]; ++input, index += outputs)
      visit(index, input < net.sizes[layer] ? first + input * padded(outputs) : layout.biases(layer), outputs);
  }
}

// It leaves the padding as it is.
template <class Real>
void lay_out(const Architecture& net, const Weights& weights, Real* to) {
  for_each_weight_row(
      net, [&](std::size_t index, int place, int length) { std::copy_n(&weights[index], length, to + place); });
}

// The tile sizes in it are small.
LayerTable layer_table(const Architecture& net);
// With the tile sizes of a streamed plan.
LayerTable layer_table(const Method& method, const StreamedPlan& streamed, int real_bytes);

}  // namespace kernfit::mlp::gpu
