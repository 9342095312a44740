// Reasons to doubt a fit.
#pragma once

#include "fit/infer/statistics.hpp"

namespace kernfit::fitting {

// Those of `minima` that fit about as well as the first, and are not the same minimum or on one flat valley with it.
std::vector<Minimum> find_rivals(const Problem& problem, const std::vector<Solution>& minima, const FitResult& result,
                                 const Uncertainty& uncertainty);

// `overflow` is what `overflow_beside` found.
std::vector<std::string> find_warnings(const Problem& problem, const Space& space, const FitResult& result,
                                       const Uncertainty& uncertainty, const FitOptions& options,
                                       std::optional<Op> overflow);

// Unlike the terms of a sum, the rates of two states mean different things.
std::string exchange_warning(const Space& space, std::pair<int, int> parameters);

}  // namespace kernfit::fitting
