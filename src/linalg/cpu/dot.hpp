#pragma once

#include "linalg/product.hpp"

namespace kernfit::linalg::cpu {

// A dot product for each element of c. It suits a product that is too thin for tiles.
void multiply_by_dots(const Product& product, int threads);

}  // namespace kernfit::linalg::cpu
