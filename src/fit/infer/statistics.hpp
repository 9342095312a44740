// How sure a fit's values are. docs/sigmas.md gives the formulas.
#pragma once

#include "fit/problem/dataset.hpp"
#include "fit/solve/descent.hpp"

namespace kernfit::fitting {

// With more, as from many groups, a fit reports no correlations, and profiles only what all the groups share.
constexpr std::size_t most_related_parameters = 300;

struct Uncertainty {
  // Its factors are empty if no errors can be given.
  Covariance covariance;
  // Those of the errors' scale: infinite if sigma is absolute.
  double degrees_of_freedom = INFINITY;
  // What multiplies the sigmas, and the rise in cost at one standard error from the minimum. NaN if not known.
  double scatter = NAN;
  double unit_rise = NAN;
  bool has_finite_slopes = true;
  // Whether the fit presses on a mean count of 0, or a chance of 1.
  bool is_at_edge = false;
  // How many parameters the data determines.
  std::size_t fitted = 0;
};

// Fills in the parameters, the correlations and the measures of fit. `model` is its value on each row, and the
// problem's column of sigmas is as at `best`.
Uncertainty summarise(const Dataset& data, const Problem& problem, const Space& space, const Solution& best,
                      const std::vector<double>& model, const FitOptions& options, FitResult& result);

}  // namespace kernfit::fitting
