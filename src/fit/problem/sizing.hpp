// A simulated model in a form that shows the sizes of its parameters. It is for analysis, and has no value.
#pragma once

#include "fit/problem/dataset.hpp"

namespace kernfit::fitting {

// The first node is about as large as `model`, and the others are about 1. In them a state is a signal of unknown size.
// `alike` has pairs of a part of a model and the size that the data shows for it. The graph's inputs are the
// parameters, the timeline's columns and the signals.
std::vector<NodeId> sizing_of(formula::Graph& graph, std::size_t parameters, NodeId model,
                              const std::vector<std::pair<NodeId, NodeId>>& alike, const formula::Signals& signals,
                              const simulation::Timeline& timeline);

}  // namespace kernfit::fitting
