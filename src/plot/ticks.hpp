// Round numbers and dates to label an axis with.
#pragma once

#include "plot/figure.hpp"

namespace kernfit::plot {

// 0.001, 2500, 1e-5, 2e6.
std::string short_number(double value);

// As many as fit an axis of `length` pixels, without their labels touching.
std::vector<Tick> level_ticks(const Scale& scale, double length);
std::vector<Tick> upright_ticks(const Scale& scale, double length);

// For an axis that runs over 0, 1, 2, ...: these names, or every so many of them.
Scale named_scale(std::string label, const std::vector<std::string>& names);

}  // namespace kernfit::plot
