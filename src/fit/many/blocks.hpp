// The search of a fit with an index. Its blocks are fitted as many curves, and then polished as one problem.
#pragma once

#include "fit/search/single.hpp"

namespace kernfit::fitting::many {

// `axes` are for the graph's parameters.
Minima find_block_minimum(const Problem& problem, const std::vector<Axis>& axes, const Compute& compute, Team& team,
                          std::vector<std::string>& notes);

}  // namespace kernfit::fitting::many
