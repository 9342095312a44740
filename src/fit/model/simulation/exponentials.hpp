// Recognising a sum of exponentials over evenly spaced rows, whose convolution is a recurrence.
#pragma once

#include <optional>

#include "fit/model/simulation/dynamics.hpp"

namespace kernfit::fitting::simulation {

// On row j of a series it is first × ratio^j. Both stay the same through the series.
struct GeometricTerm {
  NodeId first;
  NodeId ratio;
};

// A column's value on a series' first row, and its step.
struct EvenColumn {
  NodeId first;
  NodeId step;
};

// The terms that add up to `root`, if it is made of a few. `even` gives what it knows of an input of the column bank.
std::optional<std::vector<GeometricTerm>> geometric_terms(formula::Graph& graph, NodeId root,
                                                          const std::function<std::optional<EvenColumn>(int)>& even);

}  // namespace kernfit::fitting::simulation
