// What stacks and groups both make of the options.
#pragma once

#include "fit/many/shared_search.hpp"
#include "kernfit/fit_many.hpp"

namespace kernfit::fitting::many {

// `top` and `prune` play no part, so they ask for no grid.
FitOptions without_sweep(FitOptions options);
void check_many_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options);
// The places of `FitOptions::share` among the axes. Throws OptionError for a name that is none.
std::vector<int> shared_of(const std::vector<Axis>& axes, const FitOptions& options);
// The options must outlive it.
Team team_for(const FitOptions& options);
// On the derived values and the shared parameters.
void add_notes(const Assembly& assembly, const Sharing& sharing, FitMaps& maps);

}  // namespace kernfit::fitting::many
