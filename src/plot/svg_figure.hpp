#pragma once

#include "plot/figure.hpp"

namespace kernfit::plot {

std::string to_svg(const Figure& figure);

}  // namespace kernfit::plot
