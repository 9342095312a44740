// A float product in the terms of a column-major BLAS.
#pragma once

#include <optional>

#include "linalg/product.hpp"

namespace kernfit::linalg {

struct BlasCall {
  struct Operand {
    bool is_transposed;
    int leading;
  };

  // Perhaps transposed, so that c's columns are contiguous.
  Product product;
  Operand a;
  Operand b;
  Operand c;
};

// Unset unless all three are aligned floats of one type, in layouts and sizes that BLAS takes.
std::optional<BlasCall> as_blas_call(const Product& product);

}  // namespace kernfit::linalg
