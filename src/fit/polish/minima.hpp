// Polishing from many basins at once, and spending the most on those that look best.
#pragma once

#include "fit/polish/basins.hpp"

namespace kernfit::fitting {

// Runs each on for so many iterations, or to the end with 0.
void advance(std::vector<Solution>& solutions, const Problem& problem, const Space& space, Team& team, int iterations);

// Local minima of `problem`, the lowest first. That one costs no more than `grid_best[0]`. `cells` are of `sample`,
// which may be the problem itself. Empty if no start has a finite cost.
std::vector<Solution> find_minima(const Problem& problem, const Problem& sample, const Space& space,
                                  const std::vector<Cell>& cells, const std::vector<GridPoint>& grid_best, Team& team);

}  // namespace kernfit::fitting
