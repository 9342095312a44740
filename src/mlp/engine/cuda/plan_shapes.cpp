// What a plan comes to in memory and in tiles.
#include <algorithm>
#include <span>
#include <utility>

#include "mlp/engine/cuda/planner.hpp"

namespace kernfit::mlp::gpu {

using cuda::TileSize;

int chained_state_arrays(const Method& method, const ChainedPlan& chained) {
  return 1 + moment_count(method.rule) + (chained.chunks_per_step > 1 ? 1 : 0);
}

std::size_t tile_count(std::size_t rows, std::size_t columns, TileSize size, int real_bytes) {
  const cuda::TileShape shape = cuda::tile_shape(size, real_bytes);
  return divide_up<std::size_t>(rows, shape.rows) * divide_up<std::size_t>(columns, shape.columns);
}

std::size_t gradient_tiles(const Architecture& net, TileSize size, int real_bytes) {
  std::size_t tiles = 0;
  for (int layer = 0; layer < net.layers(); ++layer) {
    tiles += tile_count(net.sizes[layer], net.sizes[layer + 1], size, real_bytes);
  }
  return tiles;
}

u32 slots_per_step(const Method& method, const Plan& plan) {
  if (const auto* teams = std::get_if<WarpgroupPlan>(&plan.kind)) return teams->slots();
  if (const auto* chained = std::get_if<ChainedPlan>(&plan.kind)) return chained->chunks_per_step * chained->chunk_rows;
  const auto* fused = std::get_if<FusedPlan>(&plan.kind);
  return fused != nullptr ? fused->blocks * fused->chunks_per_step * fused->chunk_rows : method.run.batch;
}

FusedLayout fused_layout(const Architecture& net, const Plan& plan, int chunk_rows) {
  return {{net.sizes.data(), net.layers()}, chunk_rows, net.labels(), plan.operand_bytes, plan.real_bytes};
}

ChainedLayout chained_layout(const Method& method, const ChainedPlan& chained) {
  const Architecture& net = method.net;
  return {{net.sizes.data(), net.layers()},
          chained.chunk_rows,
          net.labels(),
          net.activation != Activation::relu,
          chained.has_state_on_chip ? chained_state_arrays(method, chained) : 0};
}

WarpgroupLayout warpgroup_layout(const Architecture& net, const WarpgroupPlan& plan) {
  return {{net.sizes.data(), net.layers()}, plan, net.labels(), net.activation != Activation::relu};
}

std::size_t partial_gradient_count(const Method& method, const Plan& plan) {
  if (const auto* chained = std::get_if<ChainedPlan>(&plan.kind)) {
    return std::size_t{4} * chained_layout(method, *chained).quads() * chained_state_arrays(method, *chained);
  }
  const std::size_t count = Layout{method.net.sizes.data(), method.net.layers()}.count();
  if (const auto* fused = std::get_if<FusedPlan>(&plan.kind))
    return fused->team == Team::grid ? fused->blocks * count : 0;
  if (const auto* teams = std::get_if<WarpgroupPlan>(&plan.kind))
    return (teams->keeps_gradient ? teams->blocks : teams->parts > 1 ? teams->parts : 0) * count;
  const auto* streamed = std::get_if<StreamedPlan>(&plan.kind);
  return streamed != nullptr && streamed->parts > 1 ? streamed->parts * count : 0;
}

LayerTable layer_table(const Architecture& net) {
  const Layout layout{net.sizes.data(), net.layers()};
  LayerTable table{.count = net.layers()};
  for (int layer = 0; layer < net.layers(); ++layer) {
    table.entries[layer] = {net.sizes[layer], net.sizes[layer + 1], layout.weights(layer), layout.biases(layer),
                            table.padded_units};
    table.padded_units += padded(net.sizes[layer + 1]);
  }
  return table;
}

LayerTable layer_table(const Method& method, const StreamedPlan& streamed, int real_bytes) {
  const auto choose = [&](std::size_t large_tiles, int columns) {
    const bool fills_tile = columns > cuda::tile_shape(TileSize::small, real_bytes).columns;
    return fills_tile && std::cmp_greater_equal(large_tiles, streamed.least_large_tiles) ? TileSize::large
                                                                                         : TileSize::small;
  };
  const auto for_rows = [&](int columns) {
    return choose(tile_count(method.run.batch, columns, TileSize::large, real_bytes), columns);
  };
  // A block takes a long sum a stage at a time, and tiny tiles have half the stages.
  const auto suits_tiny_tiles = [&](const LayerEntry& entry) {
    return entry.inputs > 256 &&
           std::cmp_less_equal(tile_count(method.run.batch, entry.outputs, TileSize::tiny, real_bytes),
                               streamed.blocks);
  };
  // All the layers' gradients share one phase.
  const std::size_t all_gradients = streamed.parts * gradient_tiles(method.net, TileSize::large, real_bytes);
  LayerTable table = layer_table(method.net);
  for (LayerEntry& entry : std::span(table.entries, table.count)) {
    entry.forward_tile = for_rows(entry.outputs);
    if (&entry != &table.entries[table.count - 1] && suits_tiny_tiles(entry)) entry.forward_tile = TileSize::tiny;
    entry.backward_tile = for_rows(entry.inputs);
    entry.gradient_tile = choose(all_gradients, std::min(entry.inputs, entry.outputs));
  }
  return table;
}

}  // namespace kernfit::mlp::gpu
