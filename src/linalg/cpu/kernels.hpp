// The CPU's SIMD kernels. `Sum` is the type that a product is worked out in: uint16, uint32, uint64, float or double.
#pragma once

#include "linalg/exact_sum.hpp"
#include "linalg/modular.hpp"
#include "linalg/product.hpp"
#include "runtime/isa.hpp"

namespace kernfit::linalg::cpu {

// A 16-bit product would otherwise be worked out as a signed int, and overflow.
template <class Sum>
KERNFIT_INLINE Sum times(Sum a, Sum b) {
  return static_cast<Sum>((a * 1U) * b);
}

// A strip is `width` rows of a, or columns of b, stored [depth][width] with an even depth, and then one spare row.
template <class Sum>
struct Kernels {
  int tile_rows;
  int tile_columns;
  // Fills a strip's spare row.
  void (*finish_strip)(Sum* strip, int width, int depth);
  // `tile` is stored by rows.
  void (*multiply_strips)(const Sum* a, const Sum* b, int depth, Sum* tile);
  // At any alignment.
  Sum (*dot)(const void* a, const void* b, i64 count);

  // A strip of b this deep stays in the first-level cache, and a panel of a with this many rows in the second.
  i64 deepest_strip() const { return (24 << 10) / (tile_columns * i64{sizeof(Sum)}); }
  i64 panel_rows(i64 depth) const { return round_up<i64>((192 << 10) / (depth * i64{sizeof(Sum)}), tile_rows); }
};

template <class Sum, Isa Set>
Kernels<Sum> kernels_for();

// Adds the products to `limbs`. `count` is a multiple of 8. With `are_floats`, a product needs no second double.
template <Isa Set>
void add_exactly(const double* a, const double* b, i64 count, bool are_floats, exact::Limb* limbs);

// Integers of the width of a `ModularRing`'s factors, at any alignment.
struct Factors {
  const void* bits;
  bool is_signed;
};

// `count` is below 2^32.
template <class Bits, Isa Set>
u64 modular_dot(Factors a, Factors b, i64 count, const Modulus& modulus);

template <class Sum>
Kernels<Sum> chosen_kernels() {
  return dispatch_isa(chosen_isa(), []<Isa Set> { return kernels_for<Sum, Set>(); });
}

// Calls `action.template operator()<Sum>()` for a result of `type`. The low bits of a product need only the factors'
// low bits, so an unsigned type serves for the signed one too.
template <class Action>
void with_sum_type(DType type, const Action& action) {
  if (type == DType::float32) return action.template operator()<float>();
  if (type == DType::float64) return action.template operator()<double>();
  if (size_of(type) == 8) return action.template operator()<std::uint64_t>();
  if (size_of(type) == 4) return action.template operator()<std::uint32_t>();
  action.template operator()<std::uint16_t>();
}

// Calls `action` with the ring that `product` is worked out in.
template <class Action>
void with_ring(const Product& product, const Action& action) {
  const Modulus modulus(product.modulus);
  if (product.has_narrow_residues()) return action(ModularRing<std::uint32_t>(modulus));
  if (product.modulus != 0) return action(ModularRing<std::uint64_t>(modulus));
  with_sum_type(product.c.type, [&]<class Sum> { action(PlainRing<Sum>(modulus)); });
}

}  // namespace kernfit::linalg::cpu
