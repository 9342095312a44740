// Sums of products of doubles with no rounding until the end. The host and NVRTC both read this file.
#pragma once

#include "core/portable.hpp"

namespace kernfit::linalg::exact {

// A fixed-point number wide enough for any such sum. Each limb stands for 32 bits, and has 31 spare for carries.
using Limb = long long;
constexpr int lowest_exponent = -2148;
constexpr int digit_limbs = 136;
// After those come counts of the terms that were not finite.
enum Special { plus_infinity = digit_limbs, minus_infinity, not_a_number, limb_count };

KERNFIT_INLINE u64 bits_of(double value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

// ±mantissa × 2^exponent.
struct Parts {
  u64 mantissa;
  int exponent;
  bool is_negative;
};

KERNFIT_INLINE bool is_finite(double value) { return (bits_of(value) >> 52 & 0x7FF) != 0x7FF; }

KERNFIT_INLINE Parts parts_of(double value) {
  const u64 bits = bits_of(value);
  const auto field = static_cast<int>(bits >> 52 & 0x7FF);
  return {(bits & ((1ULL << 52) - 1)) | (field == 0 ? 0 : 1ULL << 52), greater(field, 1) - 1075, bits >> 63 != 0};
}

// Here and below, `add(limb, amount)` adds to the sum, atomically if it must.
template <class Add>
KERNFIT_INLINE void add_parts(Parts parts, const Add& add) {
  const int position = parts.exponent - lowest_exponent;
  const u64 upper = parts.mantissa >> (32 - position % 32);
  const u64 pieces[] = {static_cast<u32>(parts.mantissa << position % 32), static_cast<u32>(upper), upper >> 32};
  for (int at = 0; at < 3; ++at) {
    if (pieces[at] != 0)
      add(position / 32 + at, parts.is_negative ? -static_cast<Limb>(pieces[at]) : static_cast<Limb>(pieces[at]));
  }
}

template <class Add>
KERNFIT_INLINE void add_value(double value, const Add& add) {
  if (is_finite(value)) return add_parts(parts_of(value), add);
  add(value > 0 ? plus_infinity : value < 0 ? minus_infinity : not_a_number, 1);
}

// In integers, for factors whose product a double could not hold.
template <class Add>
KERNFIT_INLINE void add_product(double a, double b, const Add& add) {
  if (!is_finite(a) || !is_finite(b)) return add_value(a * b, add);
  constexpr int half = 27;
  constexpr u64 low = (1ULL << half) - 1;
  const auto [x, x_exponent, is_x_negative] = parts_of(a);
  const auto [y, y_exponent, is_y_negative] = parts_of(b);
  const u64 products[] = {(x & low) * (y & low), (x & low) * (y >> half) + (x >> half) * (y & low),
                          (x >> half) * (y >> half)};
  for (int at = 0; at < 3; ++at)
    add_parts({products[at], x_exponent + y_exponent + at * half, is_x_negative != is_y_negative}, add);
}

// Any element, as two doubles of one sign. `low` is zero but for a 64-bit integer that a double cannot hold.
struct Unrounded {
  double high = 0;
  double low = 0;

  Unrounded() = default;
  template <class T>
    requires requires(T value) { value + value; }
  KERNFIT_INLINE explicit Unrounded(T value) : high(static_cast<double>(value)) {
    if constexpr (sizeof(T) == 8 && static_cast<T>(0.5) == 0) {
      if (high > -0x1p53 && high < 0x1p53) return;
      high = static_cast<double>(value - value % 2048);
      low = static_cast<double>(value % 2048);
    }
  }
};

// What the product of the high parts leaves out.
template <class Add>
KERNFIT_INLINE void add_low_products(Unrounded a, Unrounded b, const Add& add) {
  if (a.low != 0) add_product(a.low, b.high, add);
  if (b.low != 0) add_product(a.high, b.low, add);
  if (a.low != 0 && b.low != 0) add_product(a.low, b.low, add);
}

// Between these sizes, a product and its rounding error are both doubles, and no sum of such overflows.
constexpr double least_plain_product = 0x1p-900;
constexpr double most_plain_product = 0x1p900;

// A running sum held exactly in a few doubles, or SIMD vectors of them. It spares nearly every trip to the limbs.
// `terms[0]` is the ordinary sum, so it alone tells of an infinity or a NaN.
template <class Value, int Terms>
struct Expansion {
  Value terms[Terms];

  // Returns what would not fit, which is usually zero. Each step is Knuth's error-free addition.
  KERNFIT_INLINE Value add(Value value, int first_term = 0) {
    for (int at = first_term; at < Terms; ++at) {
      const Value sum = terms[at] + value;
      const Value taken = sum - terms[at];
      value = (terms[at] - (sum - taken)) + (value - taken);
      terms[at] = sum;
    }
    return value;
  }
};

// Leaves 32 bits in each digit limb but the last, which keeps the sign.
KERNFIT_INLINE void carry(Limb* limbs) {
  Limb carried = 0;
  for (int at = 0; at < digit_limbs - 1; ++at) {
    carried += limbs[at];
    limbs[at] = carried & 0xFFFFFFFF;
    carried >>= 32;
  }
  limbs[digit_limbs - 1] += carried;
}

// To the nearest float or double, and to the even one at a tie. It changes the limbs.
KERNFIT_INLINE double rounded(Limb* limbs, bool to_float) {
  const double infinity = ::ldexp(1.0, 2000);
  if (limbs[not_a_number] > 0 || (limbs[plus_infinity] > 0 && limbs[minus_infinity] > 0)) return ::nan("");
  if (limbs[plus_infinity] > 0 || limbs[minus_infinity] > 0) return limbs[plus_infinity] > 0 ? infinity : -infinity;
  carry(limbs);
  const bool is_negative = limbs[digit_limbs - 1] < 0;
  if (is_negative) {
    for (int at = 0; at < digit_limbs; ++at) limbs[at] = -limbs[at];
    carry(limbs);
  }
  const auto bit = [&](int position) { return static_cast<u64>(limbs[position / 32] >> position % 32 & 1); };
  int top = 32 * digit_limbs - 1;
  while (top >= 0 && limbs[top / 32] == 0) top -= 32;
  if (top < 0) return 0;
  while (bit(top) == 0) --top;

  const int last = greater(top - (to_float ? 23 : 52), (to_float ? -149 : -1074) - lowest_exponent);
  u64 mantissa = 0;
  for (int position = top; position >= last; --position) mantissa = 2 * mantissa + bit(position);
  const int half = last - 1;
  Limb rest = limbs[half / 32] & ((Limb{1} << half % 32) - 1);
  for (int at = 0; at < half / 32; ++at) rest |= limbs[at];
  if (bit(half) != 0 && (rest != 0 || mantissa % 2 == 1)) ++mantissa;
  double size = ::ldexp(static_cast<double>(mantissa), last + lowest_exponent);
  if (to_float && size >= 0x1p128) size = infinity;
  return is_negative ? -size : size;
}

}  // namespace kernfit::linalg::exact
