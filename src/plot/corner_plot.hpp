// A posterior's values, each alone and each pair together.
#pragma once

#include <string>

#include "kernfit/posterior.hpp"

namespace kernfit::plot {

struct CornerPlot {
  std::string elements;
  double height = 0;
};

// It is empty if there are no draws.
CornerPlot draw_corner_plot(const Posterior& posterior, double top, double width);

}  // namespace kernfit::plot
