// The search for a single curve's best minimum.
#pragma once

#include "fit/search/shared_rival.hpp"
#include "fit/solve/descent.hpp"

namespace kernfit::fitting {

struct Minima {
  // Each is polished on all the rows, and is the canonical one of its ties. The lowest is first. Empty if no start had
  // a finite cost.
  std::vector<Solution> solutions;
  // The first solution's, on all the rows. Empty unless the search needed it.
  std::vector<double> curve;
  // Where the starts ended, the lowest first, and the rows that they saw.
  std::vector<Minimum> ends;
  int starts = 0;
  // How many of them reached the first solution.
  int hits = 0;
  // A start, for a message if none had a finite cost.
  Values example;
  // Two parameters of the first solution that could change places.
  std::optional<std::pair<int, int>> exchangeable;
  // With blocks there is one solution, and these stand for the others.
  std::vector<SharedRival> shared_rivals;
  std::string device;
  double compile_seconds = 0;
};

// Enough to rank basins. The last steps of a polish use every row.
Problem search_sample(const Problem& problem, const Space& space);

// The first solution costs no more than any of `given`, which are more starts. With a `share` of the usual
// effort below 1, the solutions are only rough.
Minima find_minima(const Problem& problem, const Space& space, const std::vector<Values>& given, const Compute& compute,
                   Team& team, std::vector<std::string>& notes, double share = 1);

// Where so many starts end on the CPU, the lowest first, with no polish. The last is a start itself.
std::vector<Minimum> find_ends(const Problem& problem, const Space& space, int starts);

// Whether the residuals of near rows are alike, as those of noise are not. A cost below `rounding` has none.
bool has_pattern(const Problem& problem, const Values& values, double rounding);

}  // namespace kernfit::fitting
