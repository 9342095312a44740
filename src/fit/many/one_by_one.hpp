// Groups whose sigmas must be found with their fit. The batch cannot finish those, so each is a single fit.
#pragma once

#include "fit/problem/assembly.hpp"
#include "kernfit/fit_many.hpp"

namespace kernfit::fitting::many {

// `groups` has each one's rows of the table. `axes` are all the parameters.
FitMaps fit_one_by_one(const Table& table, const Dataset& data, const Assembly& assembly, const Formula& formula,
                       const std::vector<std::vector<std::size_t>>& groups, const FitOptions& options);

}  // namespace kernfit::fitting::many
