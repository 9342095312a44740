// Laying a mask, or a stack of sigmas, over the stack that it belongs to.
#pragma once

#include "io/image/geometry.hpp"

namespace kernfit::io {

// If both are NIfTI, flips and exchanges the axes of `image` so that equal indices are equal places. Throws InputError
// if no such change does it. `has_samples` says that its last axis runs along a curve, as the stack's does.
void align(Image& image, const Image& stack, bool has_samples);

// Adds and drops axes of length 1, if that gives the view this shape.
void match_shape(ConstView& view, const Shape& shape);

}  // namespace kernfit::io
