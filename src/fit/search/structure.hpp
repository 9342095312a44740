// What the model's graph says about where to look for each parameter.
#pragma once

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// In the order in which they name a term best.
enum class Role { frequency, location, scale, phase };

// A sum or a comparison, such as x - c or b*x + c, that a parameter can make zero on any row.
struct Anchor {
  int parameter = 0;
  NodeId sum = formula::no_node;
  // The parameter's value that does so.
  NodeId value = formula::no_node;
  // One that the sum reads.
  int column = 0;
  // The sum is a divisor or has a root or a logarithm taken, so its zero belongs outside the data.
  bool is_singular = false;
};

struct Structure {
  Structure(const Problem& problem, const Space& space);

  // The problem's, with the anchors' values added.
  formula::Graph graph;
  // The parameters that are drawn, as they come in the formula: those that are listed, or free and not linear.
  std::vector<int> drawn;
  // For each parameter.
  std::vector<Role> roles;
  // Each may need the values of those before it.
  std::vector<Anchor> anchors;
  // The drawn parameters of each term of the model's outermost sums. No two are the same.
  std::vector<std::vector<int>> terms;
  // The operands of sines and the like that change from row to row.
  std::vector<NodeId> angles;
};

}  // namespace kernfit::fitting
