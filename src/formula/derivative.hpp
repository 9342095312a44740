// Exact derivatives, as more nodes of the same graph.
#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace kernfit::formula {

// The slope of `root` in one input. A jump counts as flat, and a kink takes the slope of one side.
NodeId differentiate(Graph& graph, NodeId root, int input);

// A large subset of `inputs` in which `root` is linear all at once: a and c, or b and c, for a*b*x + c.
std::vector<int> linear_inputs(const Graph& graph, NodeId root, const std::vector<int>& inputs);

}  // namespace kernfit::formula
