// Differences that lose no digits where their two sides nearly cancel, as in the tails of a probability.
#pragma once

#include "formula/graph.hpp"

namespace kernfit::formula {

// Adds a node that equals `root`, and returns it. Forms such as 1 - 1/(1 + u), 1 - exp(u) and 1 + erf(u) become
// u/(1 + u), -expm1(u) and erfc(-u), where they are the root or its factors. Others are left as they are.
NodeId without_cancellation(Graph& graph, NodeId root);
// The logarithm of that. It is taken inside any choice, such as that between responses, where `stabilise` can then
// combine the exponents under it.
NodeId precise_log(Graph& graph, NodeId root);

}  // namespace kernfit::formula
