// Settling which parameters a fit has.
#pragma once

#include "kernfit/fit.hpp"

namespace kernfit::fitting {

// `axes`, then one without bounds for each name that has only a start, then for each other name of the model that is no
// column. `group_column` may be empty. Throws InputError for a name that looks mistyped, and OptionError if the options
// do not suit the whole list.
std::vector<Axis> find_parameters(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                                  const FitOptions& options, const std::string& group_column = {});

}  // namespace kernfit::fitting
