// A model as a sum.
#pragma once

#include "formula/syntax/syntax.hpp"

namespace kernfit::plot {

struct TermNode {
  formula::NodeId node = formula::no_node;
  // Its definition's name, or else those of its own parameters.
  std::string name;
  bool is_constant = false;
};

// Terms that add up to the response's model, with their nodes added to the graph. A common factor, as in a*(f + g),
// goes to each. There are none unless several vary along `x_name`, as one peak above a constant needs no taking apart.
std::vector<TermNode> split_into_terms(formula::Syntax& syntax, std::size_t response, const std::string& x_name);

}  // namespace kernfit::plot
