// The check of an integer product on the GPU.
#pragma once

#include "linalg/cuda/arguments.hpp"
#include "linalg/cuda/session.hpp"

namespace kernfit::linalg::gpu {

// Made before the product is queued. The digit method reads the inputs anyway, so it can gather their sums on the way,
// and only the result is then read again.
class Check {
 public:
  Check(const Product& product, u64 seed, const Session& session, bool uses_digits);

  // For a panel of a, or of b, that begins at this line and step. They have no address if the check gathers its own.
  StepSums sums_of(bool is_b, i64 batch, i64 line, i64 step) const;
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
};

}  // namespace kernfit::linalg::gpu
