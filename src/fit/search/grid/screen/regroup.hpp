// Reordering sums and products so that as little as possible is left in a sweep's innermost loop.
#pragma once

#include "fit/search/grid/screen/reach.hpp"

namespace kernfit::fitting {

struct Expression {
  formula::Graph graph;
  formula::NodeId root = formula::no_node;
};

// For each node, whether it leads to a touchy operand. Such a node must round in a screen just as it does in the
// scorer.
std::vector<bool> must_be_exact(const Expression& expression);

// Gathers the terms of each sum, and the factors of each product, into what the `inner` axes leave alone, what only
// they change, and the rest. Nodes that must be exact stay as they are.
Expression regroup(const Expression& expression, const std::vector<Reach>& inputs, Reach inner);

}  // namespace kernfit::fitting
