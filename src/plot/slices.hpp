// The planes of a map that are drawn.
#pragma once

#include "kernfit/array.hpp"
#include "plot/figure.hpp"

namespace kernfit::plot {

// Two axes of a dense array, at one place on each of the others.
struct Slice {
  // Row by row. A large one gives every so many pixels.
  Picture read(const ConstView& map) const;

  // As in [:, :, 12]. Empty for a whole image.
  std::string name;
  std::size_t rows = 1;
  std::size_t columns = 1;
  // In entries of the array.
  std::size_t offset = 0;
  std::size_t row_stride = 0;
  std::size_t column_stride = 0;
  // Of the array.
  std::size_t row_axis = 0;
  std::size_t column_axis = 0;
};

// An image has one. A volume has three, across its three longest axes, which meet in the middle of what is not masked.
std::vector<Slice> middle_slices(const ConstView& status);

}  // namespace kernfit::plot
