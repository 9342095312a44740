// Making sure that an integration is accurate enough for the cost that is reported.
#pragma once

#include "fit/solve/descent.hpp"

namespace kernfit::fitting {

// Tightens the problem's tolerance, and polishes the first solution again, until its cost holds to 6 digits at a
// hundredth of that. Returns a warning if it never does.
std::optional<std::string> tighten(Problem& problem, const Space& space, Team& team, std::vector<Solution>& minima);

}  // namespace kernfit::fitting
