// Seeded random arrays in awkward layouts, and a plain loop to check their products.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "kernfit/linalg.hpp"

namespace kernfit::testing {

enum class Layout { dense, transposed, tangled, repeated };

class Operand {
 public:
  // `tangled` has gaps, reversed dimensions and an odd address; `repeated` has a stride of 0. Integers have `bits`
  // random bits. Floats are small whole numbers, so that their sums are exact in any order.
  Operand(DType type, const Shape& shape, Layout layout, std::mt19937_64& random, int bits = 64);

  // In host memory, or in a copy of it on a GPU.
  View on(int gpu);
  // Takes the GPU's copy back.
  void fetch();
  const std::vector<std::uint8_t>& bytes() const { return bytes_; }

 private:
  std::vector<std::uint8_t> bytes_;
  std::optional<Array> copy_;
  std::int64_t offset_ = 0;
  View view_;
};

// Writes the product of host views whose last two dimensions are matrices, with one batch dimension or none. It
// wraps if `modulus` is 0.
void plain_product(const View& a, const View& b, const View& c, std::uint64_t modulus = 0);

// Runs `multiply` on views at `gpu`. The result must match the plain loop's, and the bytes around it stay as they were.
::testing::AssertionResult matches_plain_loop(
    Operand& a, Operand& b, Operand& c, int gpu,
    const std::function<void(const View&, const View&, const View&)>& multiply, std::uint64_t modulus = 0);

}  // namespace kernfit::testing
