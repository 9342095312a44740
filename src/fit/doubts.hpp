// Reasons to doubt a fit.
#pragma once

#include "fit/statistics.hpp"

namespace kernfit::fitting {

// Those of `minima` that fit about as well as the first, and are not the same minimum or on one flat valley with it.
std::vector<Minimum> find_rivals(const Problem& problem, const std::vector<Solution>& minima, const FitResult& result,
                                 const Uncertainty& uncertainty);

std::vector<std::string> find_doubts(const Problem& problem, const Space& space, const FitResult& result,
                                     const Uncertainty& uncertainty, const FitOptions& options);

}  // namespace kernfit::fitting
