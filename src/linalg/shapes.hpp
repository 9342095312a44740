// From views of any shape to batches of plain products.
#pragma once

#include <functional>

#include "linalg/product.hpp"

namespace kernfit::linalg {

// Calls `run` with as few batches as the strides allow. The shapes must match, and `c` must not be empty.
void for_each_product(const ConstView& a, const ConstView& b, const View& c,
                      const std::function<void(const Product&)>& run);

}  // namespace kernfit::linalg
