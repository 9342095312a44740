// Products modulo a number, by the kernels for doubles. Each residue is cut into up to three signed limbs, whose
// products doubles sum exactly. By Karatsuba's identity, three limbs take 6 such products in place of 9.
#pragma once

#include <array>

#include "core/aligned_array.hpp"
#include "linalg/cpu/kernels.hpp"

namespace kernfit::linalg::cpu {

// One thread's buffers, for one block of c after another.
class LimbMultiplier {
 public:
  // Its buffers then take 12 MiB.
  static constexpr i64 longest_block_side = 512;

  explicit LimbMultiplier(const Kernels<double>& kernels) : kernels_(kernels) {}

  void run(const Product& block);

 private:
  static constexpr int most_limbs = 3;

  // Some steps of an input, in strips as `Kernels` has them, but with no spare rows.
  struct Limbs {
    std::array<AlignedArray<std::int32_t>, most_limbs> planes;
    // The planes from here on are zero.
    int count = 0;
  };

  // A limb, less another unless that is `most_limbs`.
  struct Factor {
    int limb;
    int less = most_limbs;
  };

  void cut(const Matrix& matrix, i64 depth, i64 columns, int width, const Modulus& modulus, Limbs& limbs);
  static void convert(const Limbs& limbs, Factor factor, i64 first, i64 count, AlignedArray<double>& strips);
  void add_terms(const Product& slab, const Modulus& modulus);
  void add_term(const Product& slab, Factor a, Factor b, u64 weight, const Modulus& modulus);
  void store(const Product& block, const Modulus& modulus);

  Kernels<double> kernels_;
  AlignedArray<std::uint64_t> elements_;
  Limbs a_;
  Limbs b_;
  AlignedArray<double> a_strips_;
  AlignedArray<double> b_strips_;
  AlignedArray<double> tile_;
  // For each strip of b, the padded rows of c one after another.
  AlignedArray<WideSum> sums_;
};

}  // namespace kernfit::linalg::cpu
