// Between a strided matrix of any type and dense memory of the type that a product is worked out in.
#pragma once

#include "linalg/product.hpp"

namespace kernfit::linalg::cpu {

// Fills `to`, whose rows are `pitch` apart.
template <class Sum>
void gather(const Matrix& from, i64 rows, i64 columns, Sum* to, i64 pitch);

// Writes to `to`, or adds to what is there.
template <class Sum>
void scatter(const Sum* from, i64 pitch, const Matrix& to, i64 rows, i64 columns, bool adds);

// What `scatter` takes a ring's results in.
template <class Ring>
using Stored = std::conditional_t<std::is_same_v<typename Ring::Result, u64>, std::uint64_t, typename Ring::Result>;

// Whether a `Sum` can be read straight from memory of `type`.
template <class Sum>
constexpr bool has_bits_of(DType type) {
  return size_of(type) == sizeof(Sum) && is_float(type) == std::is_floating_point_v<Sum>;
}

}  // namespace kernfit::linalg::cpu
