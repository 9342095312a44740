// Arithmetic modulo a number of up to 64 bits, with no division after it is set up. NVRTC reads this too.
#pragma once

#include "core/portable.hpp"

namespace kernfit::linalg {

using u128 = unsigned __int128;

// Integers come as their bits, sign-extended if `is_signed`.
class Modulus {
 public:
  Modulus() = default;
  // From 2 up, or 0 for none.
  KERNFIT_INLINE explicit Modulus(u64 value) : value_(value) {
    if (value == 0) return;
    while (value << shift_ >> 63 == 0) ++shift_;
    short_reciprocal_ = ~0ULL / value;
    long_reciprocal_ = static_cast<u64>(~u128{0} / (value << shift_));
    wide_multiple_ = short_reciprocal_ * value;
    narrow_multiple_ = static_cast<u32>(~0U / value * value);
    // Signed bytes reach one further down than up. With the range cut likewise, 256^n residues fit n of them.
    highest_ = static_cast<u64>(u128{value - 1} * 127 / 255);
    if (value - 1 - highest_ > 1ULL << 63) highest_ = value - 1 - (1ULL << 63);
  }

  KERNFIT_INLINE u64 value() const { return value_; }
  // Of `balanced`.
  KERNFIT_INLINE long long lowest() const { return static_cast<long long>(highest_ + 1 - value_); }
  KERNFIT_INLINE long long highest() const { return static_cast<long long>(highest_); }

  // An unsigned number with the same residue. For 32 bits, the modulus must fit them too.
  template <class Bits>
  KERNFIT_INLINE Bits lifted(Bits bits, bool is_signed) const {
    const auto multiple = static_cast<Bits>(sizeof(Bits) == 4 ? narrow_multiple_ : wide_multiple_);
    // By masks, here and below, since a branch on random data would be mispredicted half the time.
    return bits + (-(bits >> (8 * sizeof(Bits) - 1)) & (is_signed ? multiple : 0));
  }

  // The residue nearest zero, or nearly so. Small numbers of either sign stay as they are.
  KERNFIT_INLINE long long balanced(u64 bits, bool is_signed) const {
    const u64 rest = remainder(lifted(bits, is_signed));
    return static_cast<long long>(rest - (-u64{rest > highest_} & value_));
  }

  // Of two remainders.
  KERNFIT_INLINE u64 add(u64 a, u64 b) const { return a >= value_ - b ? a - (value_ - b) : a + b; }
  KERNFIT_INLINE u64 negated(u64 rest) const { return rest == 0 ? 0 : value_ - rest; }

  // Barrett's method. The estimate of the quotient is short by at most one.
  KERNFIT_INLINE u64 remainder(u64 number) const {
    const u64 rest = number - static_cast<u64>(u128{number} * short_reciprocal_ >> 64) * value_;
    return lesser(rest, rest - value_);
  }

  // Of top × 2^128 + number.
  KERNFIT_INLINE u64 long_remainder(u128 number, u64 top = 0) const {
    const auto high = static_cast<u64>(number >> 64);
    return append(top == 0 ? remainder(high) : append(remainder(top), high), static_cast<u64>(number));
  }

  KERNFIT_INLINE u64 signed_remainder(__int128 number) const {
    const u64 rest = long_remainder(static_cast<u128>(number < 0 ? -number : number));
    return number < 0 ? negated(rest) : rest;
  }

 private:
  // The remainder of rest × 2^64 + word, by Möller and Granlund's division of two words by one.
  KERNFIT_INLINE u64 append(u64 rest, u64 word) const {
    const u64 divisor = value_ << shift_;
    const u64 high = rest << shift_ | word >> 1 >> (63 - shift_);
    const u64 low = word << shift_;
    const u128 estimate = u128{high} * long_reciprocal_ + (u128{high} << 64 | low);
    u64 left = low - (static_cast<u64>(estimate >> 64) + 1) * divisor;
    left += -u64{left > static_cast<u64>(estimate)} & divisor;
    if (left >= divisor) left -= divisor;
    return left >> shift_;
  }

  u64 value_ = 0;
  u64 short_reciprocal_ = 0;
  u64 long_reciprocal_ = 0;
  u64 highest_ = 0;
  // The greatest that fit 64 and 32 bits. Each is at least half its range, so it lifts any negative number.
  u64 wide_multiple_ = 0;
  u32 narrow_multiple_ = 0;
  int shift_ = 0;
};

// Kernels are written once for both of these rings. They multiply `Factor`s into a `Sum`, and make that a `Result`.

// Floats, or unsigned integers that wrap.
template <class T>
struct PlainRing {
  using Factor = T;
  using Sum = T;
  using Result = T;
  // Holds a weighted sum of a few results.
  using Total = T;

  KERNFIT_INLINE explicit PlainRing(const Modulus& /*none*/) {}

  KERNFIT_INLINE static T factor(T bits, bool /*is_signed*/) { return bits; }
  KERNFIT_INLINE static void add_product(T& sum, T a, T b) {
    // A 16-bit product would otherwise be worked out as a signed int, and overflow.
    if constexpr (sizeof(T) < sizeof(u32)) sum = static_cast<T>(sum + u32{a} * b);
    if constexpr (sizeof(T) >= sizeof(u32)) sum += a * b;
  }
  KERNFIT_INLINE static T result(T sum) { return sum; }
  KERNFIT_INLINE static T add(T a, T b) { return a + b; }
  // For the methods that cut an integer into parts: a number that stands for it, as the bits of a signed one.
  KERNFIT_INLINE static T representative(T bits, bool /*is_signed*/) { return bits; }
};

// No sum of products that memory could hold overflows this, so it is reduced only once.
struct WideSum {
  u128 low = 0;
  u64 top = 0;
};

// `Bits` has 64 bits, or 32 where both inputs and the modulus fit them.
template <class Bits>
struct ModularRing {
  using Factor = Bits;
  using Sum = WideSum;
  using Result = u64;
  using Total = __int128;

  KERNFIT_INLINE explicit ModularRing(const Modulus& given) : modulus(given) {}

  KERNFIT_INLINE Bits factor(Bits bits, bool is_signed) const { return modulus.lifted(bits, is_signed); }
  KERNFIT_INLINE static void add_product(WideSum& sum, Bits a, Bits b) {
    const u128 product = sizeof(Bits) == 4 ? u128{u64{a} * b} : u128{a} * b;
    sum.low += product;
    if constexpr (sizeof(Bits) == 8) sum.top += sum.low < product ? 1 : 0;
  }
  KERNFIT_INLINE u64 result(const WideSum& sum) const { return modulus.long_remainder(sum.low, sum.top); }
  KERNFIT_INLINE u64 result(Total total) const { return modulus.signed_remainder(total); }
  KERNFIT_INLINE u64 add(u64 a, u64 b) const { return modulus.add(a, b); }
  KERNFIT_INLINE u64 representative(u64 bits, bool is_signed) const {
    return static_cast<u64>(modulus.balanced(bits, is_signed));
  }

  const Modulus& modulus;
};

}  // namespace kernfit::linalg
