// Exact derivatives, as more nodes of the same graph.
#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace kernfit::formula {

// The slope of `root` in each of `inputs`. A jump counts as flat, and a kink takes the slope of one side.
std::vector<NodeId> differentiate(Graph& graph, NodeId root, const std::vector<int>& inputs);

// How fast each of `roots` changes when each input changes at the rate `rate_of(input)`, or for `no_node`, stays.
std::vector<NodeId> rates_of_change(Graph& graph, const std::vector<NodeId>& roots,
                                    const std::function<NodeId(int)>& rate_of);

// A large subset of `inputs` in which `root` is linear all at once: a and c, or b and c, for a*b*x + c.
std::vector<int> linear_inputs(const Graph& graph, NodeId root, const std::vector<int>& inputs);
// Whether every term of `root` holds one of those.
bool vanishes_with(const Graph& graph, NodeId root, const std::vector<int>& linear);

}  // namespace kernfit::formula
