// TIFF knows only a row of pages. ImageJ, OME and tifffile say more in the first one's description.
#pragma once

#include <string>
#include <string_view>

#include "io/image/geometry.hpp"

namespace kernfit::io {

struct TiffDescription {
  // How the pages are laid out, the slowest axis first. Empty if it does not say.
  Shape pages;
  // A letter for each of those, or none: T for time, Z for depth, C for channels, R for OME's separate images.
  // tifffile's letters go on to the axes of a page.
  std::string axes;
  // The page at each place of that layout. Empty if they come in its order.
  std::vector<std::size_t> order;
  // Those that it gives: the steps in depth, down a page and along a row, and their unit.
  std::array<double, 3> spacing{};
  std::string unit;
  // The unit of the resolution down a page, as a multiple of that one.
  double down_unit = 1;
  // ImageJ's calibration of the values.
  double slope = 1;
  double intercept = 0;
  bool has_curved_calibration = false;
  // Whether the pages must all be in this file. OME's may be spread over several.
  bool is_binding = false;

  // The file has `count` pages of the shape `page`.
  static TiffDescription parse(std::string_view text, const Shape& page, std::size_t count);
};

// What lies between `before` and the next `after`, or nothing.
std::string_view between(std::string_view text, std::string_view before, char after);
double number_or(std::string_view text, double absent);
// As `Geometry` spells it.
std::string unit_named(std::string_view name);

// For an array whose last two axes are a page's. It is ImageJ's if that can hold all of it, and else tifffile's.
std::string describe_for_tiff(const ConstView& array, const Geometry& geometry);

}  // namespace kernfit::io
