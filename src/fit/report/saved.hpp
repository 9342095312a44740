// What is kept of a fit, for predictions and comparisons.
#pragma once

#include "fit/infer/statistics.hpp"

namespace kernfit::fitting {

// `model` is its value on each row. `result` is whole but for its curve and residuals.
Curve make_curve(const Dataset& data, const Problem& problem, const std::vector<double>& model, const FitResult& result,
                 Uncertainty uncertainty, const FitOptions& options, const Conventions& conventions);

}  // namespace kernfit::fitting
