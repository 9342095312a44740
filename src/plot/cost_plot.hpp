// The least cost found along each parameter.
#pragma once

#include "kernfit/fit.hpp"
#include "plot/figure.hpp"

namespace kernfit::plot {

// It is empty if the fit has no cost curves.
Block cost_plot(const FitResult& result);

}  // namespace kernfit::plot
