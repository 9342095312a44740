// Undoing a transformed response, such as log(y).
#pragma once

#include <optional>
#include <string>

#include "formula/parser.hpp"

namespace kernfit::formula {

struct Inverse {
  std::string column;
  // Its one input is the response's value.
  Graph graph;
  NodeId root = no_node;
};

// Unset unless the response holds one column, once, under steps that are each one-to-one.
std::optional<Inverse> invert_response(const Syntax& syntax);

}  // namespace kernfit::formula
