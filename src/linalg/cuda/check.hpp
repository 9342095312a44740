// The check of an integer product on the GPU.
#pragma once

#include "linalg/cuda/arguments.hpp"
#include "linalg/cuda/session.hpp"

namespace kernfit::linalg::gpu {

// Made before the product is queued. Splitting the inputs into digits reads them anyway, so it can gather their sums on
// the way, and the fused kernel can do the same for the result.
class Check {
 public:
  Check(const Product& product, u64 seed, const Session& session, bool uses_digits);

  // For a panel of a, or of b, that begins at this line and step. They have no address if the check gathers its own.
  StepSums sums_of(bool is_b, i64 batch, i64 line, i64 step) const;
  // Likewise for a panel of c. A product that asks for one must ask for all.
  ResultSum result_sum(i64 batch, i64 row, i64 column);
  // Waits for the stream.
  bool has_wrapped() const;

 private:
  // Adds the check of a part of the product to the total.
  void add(const Product& part, u64 seed) const;

  const Product& product_;
  u64 seed_;
  const Session& session_;
  // The limbs of the total, then any sums.
  Workspace workspace_;
  Index* sums_ = nullptr;
  bool has_result_ = false;
};

}  // namespace kernfit::linalg::gpu
