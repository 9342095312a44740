#pragma once

#include <array>
#include <string>
#include <vector>

#include "plot/svg.hpp"

namespace kernfit::plot {

using Colour = std::array<unsigned char, 3>;

// The pixels, row by row, as a PNG picture in a data URL.
std::string png_url(const std::vector<Colour>& pixels, std::size_t width);

// The same as an SVG element.
std::string image(Point corner, Point size, const std::vector<Colour>& pixels, std::size_t width);

}  // namespace kernfit::plot
