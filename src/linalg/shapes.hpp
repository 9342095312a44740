// From views of any shape to batches of plain products.
#pragma once

#include <functional>

#include "linalg/product.hpp"

namespace kernfit::linalg {

// Of an integer type.
constexpr u64 highest_of(DType type) { return ~0ULL >> (64 - 8 * size_of(type) + (is_unsigned(type) ? 0 : 1)); }

// Calls `run` with as few batches as the strides allow. The shapes must match, and `c` must not be empty.
// It is written to, though a view that cannot write spares a small product a copy.
void for_each_product(const ConstView& a, const ConstView& b, const ConstView& c, u64 modulus,
                      const std::function<void(const Product&)>& run);

}  // namespace kernfit::linalg
