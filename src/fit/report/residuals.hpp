// A fit's residuals: as a table, and whether they look like noise.
#pragma once

#include "fit/problem/dataset.hpp"

namespace kernfit::fitting {

// As `FitResult::residuals`. `model` is its value on each row. It takes the columns of the dataset and of the problem.
Table take_residuals(Dataset& data, Problem& problem, std::vector<double> model, const std::string& sigma_name,
                     int threads);

// A warning for each response whose residuals are alike at neighbouring values of a column.
std::vector<std::string> find_patterns(const Dataset& data, const Problem& problem, const std::vector<double>& model);

}  // namespace kernfit::fitting
