// Undoing a chain of operations, as for a response such as log(y).
#pragma once

#include <optional>
#include <string>

#include "formula/syntax/parser.hpp"

namespace kernfit::formula {

// A node for the value of an input at which `root` equals `result`. It is `no_node` unless `root` holds the input once,
// under steps that are each one-to-one.
NodeId solve_for(Graph& graph, NodeId root, NodeId result, int input);

struct Inverse {
  std::string column;
  // Its one input is the response's value.
  Graph graph;
  NodeId root = no_node;
};

// Unset unless the response holds one column, once, under steps that are each one-to-one.
std::optional<Inverse> invert_response(const Syntax& syntax, NodeId measured);

}  // namespace kernfit::formula
