// Which loops of a sweep a value changes in.
#pragma once

#include <vector>

#include "core/portable.hpp"
#include "formula/graph.hpp"

namespace kernfit::fitting {

// A bit for each axis of more than one point, of which a grid has at most 63, and one for the rows.
using Reach = u64;
constexpr Reach row_reach = Reach{1} << 63;

// For each node, given the reach of each input.
inline std::vector<Reach> reach_of_nodes(const formula::Graph& graph, const std::vector<Reach>& inputs) {
  std::vector<Reach> reach(graph.size());
  for (formula::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == formula::Op::input) reach[id] = inputs[graph[id].input];
    for (const formula::NodeId operand : graph[id].operands()) reach[id] |= reach[operand];
  }
  return reach;
}

}  // namespace kernfit::fitting
