#pragma once

#include <optional>

#include "linalg/product.hpp"

namespace kernfit::linalg::cpu {

// The same product as a long batch of tiny ones, if it is one. The rows of a tall, thin product count as such a batch.
std::optional<Product> as_tiny_batch(const Product& product);

// The SIMD lanes run across the batch, since one matrix could not fill them.
void multiply_tiny_batch(const Product& product, int threads);

}  // namespace kernfit::linalg::cpu
