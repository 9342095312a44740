#pragma once

#include <vector>

namespace kernfit::fitting {

// The strongest oscillations of `y` against `x`, strongest first, each as the radians that it turns over the span of
// `x`. A long curve has too many frequencies for random draws to hit one.
std::vector<double> strongest_turns(const std::vector<double>& x, const std::vector<double>& y);

}  // namespace kernfit::fitting
