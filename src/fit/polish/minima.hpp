// Polishing from many basins at once, and spending the most on those that look best.
#pragma once

#include "fit/polish/basins.hpp"

namespace kernfit::fitting {

// Local minima of `problem`, the lowest first. That one costs no more than `grid_best[0]`. `cells` are of `sample`,
// which may be the problem itself. Empty if no start has a finite cost.
std::vector<Solution> find_minima(const Problem& problem, const Problem& sample, const Space& space,
                                  const std::vector<Cell>& cells, const std::vector<GridPoint>& grid_best, Team& team);

}  // namespace kernfit::fitting
