// Looking for a better minimum by placing one term of the model afresh, with the others where they are.
//
// A survey of the whole box cannot hit five peaks at once. But a fit that has four of them needs only the fifth found.
#pragma once

#include "fit/polish/basins.hpp"

namespace kernfit::fitting {

// Puts each better minimum that it finds at the front of `minima`, which must not be empty.
void rescan(const Problem& problem, const Space& space, const std::vector<double>& variation, Team& team,
            std::vector<Solution>& minima);

}  // namespace kernfit::fitting
