// The numbers of an image file, as one run of memory.
#pragma once

#include <cmath>
#include <vector>

#include "kernfit/image.hpp"

namespace kernfit::io {

// SIZE_MAX if no memory could hold them.
std::size_t bytes_of(DType type, const Shape& shape);

// Gives `image` memory of its own for its type and shape, and returns it. Throws InputError if that is too much.
char* allocate_samples(Image& image);

struct Calibration {
  double slope = 1;
  double intercept = 0;

  bool operator==(const Calibration&) const = default;
};

// Replaces each sample by `slope * sample + intercept`, in float32 where that loses nothing that the file resolves.
// The calibrations take turns, for `run` samples each. Samples that equal `gap` become NaN.
void scale_samples(Image& image, const std::vector<Calibration>& calibrations, std::int64_t run = INT64_MAX,
                   double gap = NAN);

}  // namespace kernfit::io
