// Rewriting a graph so that a value which a double can hold is not lost to one on the way that it cannot.
#pragma once

#include "formula/graph.hpp"

namespace kernfit::formula {

// Adds a node that equals `root`, and returns it. Where exponentials meet in a product or a quotient, or under a
// logarithm or a root, their exponents are combined before any is raised: cosh(q)/sinh(q) is right for any q, and
// exp(u)*erfc(v) for any u. A graph with no such place is left as it is.
NodeId stabilise(Graph& graph, NodeId root);

}  // namespace kernfit::formula
