// A posterior's values, each alone and each pair together.
#pragma once

#include "kernfit/posterior.hpp"
#include "plot/figure.hpp"

namespace kernfit::plot {

// It is empty if there are no draws.
Block corner_plot(const Posterior& posterior);

}  // namespace kernfit::plot
