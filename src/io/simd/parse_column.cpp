#include "io/simd/parse_column.hpp"

#include <cstring>

#include "runtime/simd.hpp"

namespace kernfit::io {
namespace {

constexpr int lanes = simd::lanes<double>;
using Doubles = simd::Vector<double>;
// One register, seen as lanes of each width. Comparing two gives all ones or zero in each lane.
using Words [[gnu::vector_size(8 * lanes)]] = std::uint64_t;
using Halves [[gnu::vector_size(8 * lanes)]] = std::uint32_t;
using Quarters [[gnu::vector_size(8 * lanes)]] = std::uint16_t;
using Bytes [[gnu::vector_size(8 * lanes)]] = std::uint8_t;
using SignedBytes [[gnu::vector_size(8 * lanes)]] = std::int8_t;

template <class To, class From>
KERNFIT_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

constexpr std::uint64_t each_byte = 0x0101010101010101;
// Of digits and the decimal mark. Up to 16, the digits are exact as a double, or there is nothing to divide them by.
constexpr int longest_short = 16;
constexpr int longest = 24;
constexpr int exponent_length = 4;
static_assert(longest + exponent_length == ColumnCells::reach);
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
constexpr bool can_fuse = true;
#else
constexpr bool can_fuse = false;
#endif

// Each power of ten as the sum of two doubles. Those from 1 to 10^22 are exact in the first.
struct Powers {
  static constexpr int reach = 99 + longest;
  double high[2 * reach + 1];
  double low[2 * reach + 1];
};

constexpr Powers powers = [] {
#ifdef __x86_64__
  using Quad = __float128;
#else
  using Quad = long double;
#endif
  Powers table{};
  const auto set = [&](int at, Quad value) {
    table.high[at] = static_cast<double>(value);
    table.low[at] = static_cast<double>(value - table.high[at]);
  };
  Quad power = 1;
  for (int exponent = 0; exponent <= Powers::reach; ++exponent, power *= 10) {
    set(Powers::reach + exponent, power);
    set(Powers::reach - exponent, 1 / power);
  }
  return table;
}();

KERNFIT_INLINE Doubles look_up(const double* table, const std::int64_t* exponents) {
  Doubles values(0.0);
#pragma GCC unroll 8
  for (int lane = 0; lane < lanes; ++lane) values.data[lane] = table[exponents[lane] + Powers::reach];
  return values;
}

// The cells without their blanks, signs and exponents.
struct Stripped {
  const char* ends[ColumnCells::most_rows];
  // In every byte. Zero for a cell that is too long.
  alignas(Words) std::uint64_t lengths[ColumnCells::most_rows];
  alignas(Words) std::uint64_t signs[ColumnCells::most_rows];
  alignas(Words) std::int64_t exponents[ColumnCells::most_rows];
  // The lengths less one, ORed together.
  std::uint64_t length_bits = 0;
  bool has_exponent = false;
};

KERNFIT_INLINE bool is_sign(char letter) { return ((letter - '+') & ~2) == 0; }
KERNFIT_INLINE bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

KERNFIT_INLINE void strip(const ColumnCells cells, Stripped& stripped) {
  std::uint64_t length_bits = 0;
  std::size_t row = 0;
  for (const char* const* fence = cells.fences; row < cells.rows; ++row, fence += cells.stride) {
    const char* first = fence[0] + 1;
    const char* end = fence[1];
    while (*first <= ' ' && first < end && (*first == ' ' || *first == '\t')) ++first;
    stripped.signs[row] = std::uint64_t{*first == '-'} << 63;
    first += is_sign(*first);
    stripped.exponents[row] = 0;
    if ((end[-4] | 0x20) == 'e' && is_sign(end[-3]) && is_digit(end[-2]) && is_digit(end[-1])) [[unlikely]] {
      // The comma lies between the two signs.
      stripped.exponents[row] = std::int64_t{',' - end[-3]} * ((end[-2] - '0') * 10 + end[-1] - '0');
      stripped.has_exponent = true;
      end -= exponent_length;
    }
    const auto length = static_cast<std::uint64_t>(end - first);
    stripped.ends[row] = end;
    stripped.lengths[row] = 0;
    if (length - 1 >= longest) [[unlikely]]
      continue;
    stripped.lengths[row] = length * each_byte;
    length_bits |= length - 1;
  }
  stripped.length_bits = length_bits;
  for (; row % lanes != 0; ++row) {
    stripped.ends[row] = stripped.ends[0];
    stripped.lengths[row] = stripped.lengths[0];
    stripped.signs[row] = stripped.exponents[row] = 0;
  }
}

KERNFIT_INLINE Words load(const void* words) {
  Words loaded;
  std::memcpy(&loaded, words, sizeof loaded);
  return loaded;
}

KERNFIT_INLINE void store(void* to, Words words) { std::memcpy(to, &words, sizeof words); }

// The eight digits that end `8 * group` bytes before each cell does, with zeros for what is not in the cell.
KERNFIT_INLINE Words load_group(const char* const* ends, Words lengths, std::ptrdiff_t group) {
  Words letters{};
#pragma GCC unroll 8
  for (int lane = 0; lane < lanes; ++lane) {
    std::uint64_t word = 0;
    std::memcpy(&word, ends[lane] - 8 * (group + 1), sizeof word);
    letters[lane] = word;
  }
  const Words bytes_after = Words{} + (0x0001020304050607 + 8 * group * each_byte);
  return (letters ^ '0' * each_byte) & as<Words>(as<SignedBytes>(lengths) > as<SignedBytes>(bytes_after));
}

// Joins neighbours into pairs of digits, then fours, then all eight.
KERNFIT_INLINE Doubles value_of(Words digits) {
  const Quarters pairs = as<Quarters>(digits) * (10 << 8 | 1) >> 8;
  const Halves fours = as<Halves>(pairs) * (100 << 16 | 1) >> 16;
  const Words scaled = as<Words>(fours * as<Halves>(Words{} + (std::uint64_t{1} << 32 | 10000)));
  // Under this exponent, a double's low bits count ones.
  const Words bits = ((scaled & 0xFFFFFFFF) + (scaled >> 32)) | as<std::uint64_t>(0x1p52);
  return Doubles(as<Doubles::register_type>(bits)) - Doubles(0x1p52);
}

// A number without its decimal mark.
struct Digits {
  // All but the last eight, and those.
  Doubles upper;
  Doubles lower;
  // Not zero for a cell that is no such number.
  Words faults;
};

// Also counts the `places` after the mark.
template <int Groups>
KERNFIT_INLINE Digits read_digits(const char* const* ends, Words lengths, char decimal, Words& places) {
  Digits digits{Doubles(0.0), Doubles(0.0), Words{}};
  places = Words{};
  Words has_mark{};
  Words group = load_group(ends, lengths, 0);
#pragma GCC unroll 3
  for (int at = 0; at < Groups; ++at) {
    const Words earlier = at + 1 < Groups ? load_group(ends, lengths, at + 1) : Words{};
    const Words marks = as<Words>(as<Bytes>(group) == static_cast<std::uint8_t>(decimal ^ '0')) & 0x80 * each_byte;
    // What is before the mark moves up over it. A second mark stays, and is a fault.
    const Words is_marked = as<Words>(marks != 0);
    const Words moves = has_mark | (is_marked & (marks ^ (marks - 1)));
    const Words closed = (moves & (group << 8 | earlier >> 56)) | (~moves & group);
    has_mark |= is_marked;
    places += ~moves & each_byte;
    digits.faults |= as<Words>(as<Bytes>(closed) > 9);
    if (at == 0) digits.lower = value_of(closed);
    if (at == 1) digits.upper = value_of(closed);
    if (at == 2) digits.upper += value_of(closed) * Doubles(1e8);
    group = earlier;
  }
  places += places >> 32;
  places += places >> 16;
  places += places >> 8;
  places &= has_mark & 0xFF;
  // Nothing, or only the mark.
  digits.faults |= as<Words>(lengths == (has_mark & each_byte));
  return digits;
}

// Both sides are exact, so the quotient is correctly rounded.
KERNFIT_INLINE Doubles short_value(const Digits& digits, const std::int64_t* places) {
  return (digits.upper * Doubles(1e8) + digits.lower) / look_up(powers.high, places);
}

// Multiplies to about 100 bits. It is a fault if an error of 2^-90 could change how the product rounds.
KERNFIT_INLINE Doubles long_value(Digits& digits, const std::int64_t* exponents) {
  using simd::fused;
  const Doubles high = fused(digits.upper, Doubles(1e8), digits.lower);
  const Doubles low = fused(digits.upper, Doubles(1e8), -high) + digits.lower;
  const Doubles power = look_up(powers.high, exponents);
  // A plain product could be fused into the sums below, which would then count its error twice.
  const Doubles product = fused(high, power, Doubles(0.0));
  const Doubles rest = fused(high, look_up(powers.low, exponents), fused(low, power, fused(high, power, -product)));
  const Doubles above = product + fused(product, Doubles(0x1p-90), rest);
  const Doubles below = product + fused(product, Doubles(-0x1p-90), rest);
  digits.faults |= as<Words>(above.data != below.data) | as<Words>(digits.upper.data >= 0x1p53);
  return above;
}

// In two loops, as one would be too long for the processor to overlap its turns.
template <int Groups, bool IsShort>
std::uint64_t parse(Stripped& cells, std::size_t rows, char decimal, double* values) {
  Digits digits[ColumnCells::most_rows / lanes];
  for (std::size_t row = 0; row < rows; row += lanes) {
    Words places;
    digits[row / lanes] = read_digits<Groups>(cells.ends + row, load(cells.lengths + row), decimal, places);
    store(cells.exponents + row, IsShort ? places : load(cells.exponents + row) - places);
  }
  Words unread{};
  Words bits{};
  for (int lane = 0; lane < lanes; ++lane) bits[lane] = 1U << lane;
  for (std::size_t row = 0; row < rows; row += lanes, bits <<= lanes) {
    Digits own = digits[row / lanes];
    const Doubles sizes = IsShort ? short_value(own, cells.exponents + row) : long_value(own, cells.exponents + row);
    store(values + row, as<Words>(sizes.data) | load(cells.signs + row));
    unread |= as<Words>(own.faults != 0) & bits;
  }
  std::uint64_t all = 0;
  for (int lane = 0; lane < lanes; ++lane) all |= unread[lane];
  return all;
}

}  // namespace

template <Isa Set>
std::uint64_t parse_column(const ColumnCells& cells, char decimal, double* values) {
  Stripped stripped;
  strip(cells, stripped);
  const std::uint64_t all_rows = ~std::uint64_t{0} >> (ColumnCells::most_rows - cells.rows);
  if (stripped.has_exponent || stripped.length_bits >= longest_short) {
    return can_fuse ? parse<3, false>(stripped, cells.rows, decimal, values) & all_rows : all_rows;
  }
  return (stripped.length_bits < 8 ? parse<1, true> : parse<2, true>)(stripped, cells.rows, decimal, values) & all_rows;
}

template std::uint64_t parse_column<Isa::KERNFIT_ISA>(const ColumnCells&, char, double*);

}  // namespace kernfit::io
