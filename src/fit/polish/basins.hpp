// The coarse pass. A sweep's best points are neighbours, so the polish's starts come from here.
#pragma once

#include "fit/polish/descent.hpp"

namespace kernfit::fitting {

// Enough to rank basins. The last steps of the polish use every row.
constexpr std::size_t survey_rows = 1000;

struct Cell {
  Minimum best;
  // Whether no cell that shares a face with it is lower.
  bool is_hollow = false;
};

// Cuts the axes that are not linear into cells, tries a few points in each with the linear parameters solved for, and
// keeps each cell's best. Returns those with a finite cost, the lowest first.
std::vector<Cell> survey(const Problem& sample, const Space& space, const std::vector<double>& variation, Team& team,
                         double budget_share = 1);

// Rough time, in additions, to linearise a problem in so many parameters and solve it.
double solving_effort(const Problem& problem, std::size_t unknowns);

}  // namespace kernfit::fitting
