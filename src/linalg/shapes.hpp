// From views of any shape to batches of plain products.
#pragma once

#include <functional>

#include "linalg/product.hpp"

namespace kernfit::linalg {

// Calls `run` with as few batches as the strides allow. The shapes must match, and `c` must not be empty.
// It is written to, though a view that cannot write spares a small product a copy.
void for_each_product(const ConstView& a, const ConstView& b, const ConstView& c,
                      const std::function<void(const Product&)>& run);

}  // namespace kernfit::linalg
