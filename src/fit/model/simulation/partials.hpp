// The partial derivatives that a program needs, so arranged that little is left to do at each step.
#pragma once

#include "fit/model/simulation/dynamics.hpp"

namespace kernfit::fitting::simulation {

// It is node × factor, and not always zero. The factor stays the same through a series.
struct Partial {
  int row;
  int column;
  NodeId node;
  NodeId factor;
};

struct Partials {
  std::vector<Partial> by_variable;
  // Those of one row and column add up.
  std::vector<Partial> by_unknown;
};

// For each node, whether it changes within a series.
std::vector<bool> find_varying(const formula::Graph& graph);

// The same value, but in each product the factors that stay the same through a series are multiplied first.
NodeId with_factors_gathered(formula::Graph& graph, NodeId root);

// The same values, with each product that only a sum uses made part of it. The interpreter waits for every result.
void fuse_products(formula::Graph& graph, std::vector<NodeId>& roots);

// `unknowns` are inputs. The slopes in them go through the largest parts that stay the same through a series, such as a
// rate constant made of several parameters.
Partials partials_of(formula::Graph& graph, const std::vector<NodeId>& values, int variables,
                     const std::vector<int>& unknowns);

// How they change along the direction, whose inputs are for each of so many states and then for time.
Partials changes_of(formula::Graph& graph, Partials partials, int states);

// A root's slope is infinite at 0. A state's own slopes are then 0, and so must their product be, so this gives 0.
NodeId finite_or_zero(formula::Graph& graph, NodeId node);

}  // namespace kernfit::fitting::simulation
