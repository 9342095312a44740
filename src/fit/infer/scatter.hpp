// The scale of a fit's errors, from its residuals. docs/sigmas.md gives the formulas.
#pragma once

#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

struct Scatter {
  // What multiplies the inverse of JᵀJ.
  double variance;
  // The rise in cost at one standard error.
  double unit_rise;
};

// `model` is its value on each row. The result has its cost, rows, degrees of freedom and use of sigma.
Scatter find_scatter(const Problem& problem, const std::vector<double>& model, const FitResult& result);

// Response minus model, in sigmas, or for counts in their standard deviation.
double standard_residual(const Problem& problem, const std::vector<double>& model, std::size_t row);

}  // namespace kernfit::fitting
