// The search where the sigmas are not known beforehand, or the rows' errors are not independent.
//
// The batch takes each row by itself, with a fixed sigma. So it searches with the sigmas at their best guess, the
// polish takes its minima on to those of the true cost, and the two take turns while that brings a gain.
#pragma once

#include "fit/problem/dataset.hpp"
#include "fit/search/single.hpp"

namespace kernfit::fitting {

// Holds the parameters that are in the sigmas alone, which a pointwise problem never reads.
std::vector<Axis> without_sigma_parameters(const Problem& problem, std::vector<Axis> axes);

using PointwiseSearch = std::function<Minima(const Problem&, const std::vector<Axis>&)>;

// `axes` are for the graph's parameters. Both leave the problem's column of sigmas as it is at the best solution.
Minima find_minima_with_noise(const Dataset& data, Problem& problem, const std::vector<Axis>& axes, const Space& space,
                              Team& team, const PointwiseSearch& search);
Solution polish_with_noise(const Dataset& data, Problem& problem, const Space& space, Team& team, Values start);

}  // namespace kernfit::fitting
