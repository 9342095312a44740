// How well a fit does, and how sure its values are. docs/fitting.md gives the formulas.
#pragma once

#include "fit/solve/descent.hpp"

namespace kernfit::fitting {

struct Uncertainty {
  // A row for each parameter. Times its transpose it is their covariance. Empty if no errors can be given.
  std::vector<std::vector<double>> factor;
  // In the same layout: each column is a way to change the parameters that the data does not see.
  std::vector<std::vector<double>> free_directions;
  // Sets of parameters that the data cannot tell apart. One alone has no slope.
  std::vector<std::vector<int>> null_space_groups;
  // Those of the errors' scale: infinite if sigma is absolute.
  double degrees_of_freedom = INFINITY;
  // The rise in cost at one standard error from the minimum. NaN if it is not known.
  double unit_rise = NAN;
  bool has_finite_slopes = true;
};

// Fills in the parameters, the correlations and the measures of fit. `model` is its value on each row.
Uncertainty summarise(const Problem& problem, const Space& space, const Solution& best,
                      const std::vector<double>& model, const FitOptions& options, FitResult& result);

}  // namespace kernfit::fitting
