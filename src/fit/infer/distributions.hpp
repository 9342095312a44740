// The quantiles and tails that intervals and tests need.
#pragma once

#include <utility>

namespace kernfit::fitting {

// The size of Student's t that is exceeded, either way, with probability 1 - `confidence`. Infinite degrees of freedom
// give the normal distribution's.
double two_sided_quantile(double confidence, double degrees_of_freedom);

// The chance of a larger value.
double f_tail(double f, double top_freedom, double bottom_freedom);
double chi_square_tail(double chi_square, double degrees_of_freedom);

// The narrowest whole numbers that leave out no more than their share at either end. The count is a negative binomial
// with this mean and variance, or with finite `trials`, a beta-binomial.
std::pair<double, double> count_interval(double mean, double variance, double trials, double confidence);

}  // namespace kernfit::fitting
