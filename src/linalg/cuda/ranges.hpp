// How large an integer product's inputs are, which sets how many planes of bytes they need.
#pragma once

#include "linalg/cuda/session.hpp"

namespace kernfit::linalg::gpu {

// Of an input's representatives: signed numbers that equal its elements in the ring of the result.
struct Range {
  i64 low = 0;
  i64 high = 0;

  double size() const { return std::max(-static_cast<double>(low), static_cast<double>(high)); }
  // Up to 9, since 8 signed digits fall a little short of 2^63.
  int digits() const;
};

struct Ranges {
  Range a;
  Range b;

  // No sum of so many terms is larger.
  double bound(i64 depth) const { return a.size() * b.size() * static_cast<double>(depth); }
};

// What the types and the modulus allow.
Ranges widest_ranges(const Product& product);
// Waits for the stream.
Ranges measure_ranges(const Product& product, const Session& session);
// Whether inputs in `ranges` prove that the true product fits `result`. `product` has the ring they were measured in.
bool surely_fits(const Product& product, const Ranges& ranges, DType result);

}  // namespace kernfit::linalg::gpu
