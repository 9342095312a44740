// Numbers as programs write them. Nearly all the time of reading a table is spent here.
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace kernfit::io {

// Reads the number that `text` starts with. Returns its length, or 0.
inline std::size_t parse_plain_number(std::string_view text, char decimal, double& value) {
  const char* first = text.data();
  if (text.starts_with('+') && !text.starts_with("+-")) ++first;
  const fast_float::parse_options format(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, text.data() + text.size(), value, format);
  // Out of range is no failure: the value is then infinite or zero.
  return result.ec == std::errc::invalid_argument ? 0 : result.ptr - text.data();
}

// What follows may read this far before and after a cell's first byte.
constexpr std::size_t cell_window = 32;

// The length of the cell that `separator` ends, or `cell_window` if that is too far off. With this known first, the
// processor can start on the next cell while it works out this one.
inline unsigned cell_length(const char* cell, char separator) {
#ifdef __SSE2__
  const auto marks = [&](int at) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(cell + at));
    return static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator)))) << at;
  };
  return std::countr_zero(marks(0) | marks(16) | std::uint64_t{1} << cell_window);
#else
  return std::min(std::string_view(cell, cell_window).find(separator), cell_window);
#endif
}

// Eight bytes, as digits of which the first is the lowest byte.
class DigitWord {
 public:
  explicit DigitWord(const char* bytes) {
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(&digits_, bytes, sizeof digits_);
    digits_ ^= '0' * each_byte;
  }

  // The last `count` bytes before `end`, or eight, with zeros before them.
  static DigitWord before(const char* end, int count) {
    static constexpr auto masks = [] {
      std::array<std::uint64_t, 2 * cell_window + 1> all{};
      for (int kept = 1; kept <= static_cast<int>(cell_window); ++kept) {
        all[cell_window + kept] = ~std::uint64_t{0} << (kept >= 8 ? 0 : 64 - 8 * kept);
      }
      return all;
    }();
    DigitWord word(end - 8);
    word.digits_ &= masks[cell_window + count];
    return word;
  }

  // Has a bit for the first byte that is no digit. Adding 0x76 sets the top bit of a byte above 9.
  std::uint64_t faults() const { return ((digits_ + 0x76 * each_byte) | digits_) & (0x80 * each_byte); }

  // Joins neighbours into pairs of digits, then fours, then all eight.
  std::uint64_t value() const {
    const std::uint64_t pairs = (digits_ * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    const std::uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return fours * (std::uint64_t{10000} << 32 | 1) >> 32;
  }

 private:
  static constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t digits_ = 0;
};

constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t at = 1; at < powers.size(); ++at) powers[at] = powers[at - 1] * 10;
  return powers;
}();

// Reads a whole cell such as -12.345 or 1.5e-07, with under eight digits before the mark and up to 19 that count.
// False for any other.
[[gnu::always_inline]] inline bool parse_usual_number(const char* cell, int length, char decimal, double& value) {
  const int minus = cell[0] == '-' ? 1 : 0;
  const char* end = cell + length;
  int exponent = 0;
  if (length > 4 && (end[-4] | 0x20) == 'e') [[unlikely]] {
    const DigitWord written = DigitWord::before(end, 2);
    if (written.faults() != 0 || (end[-3] != '-' && end[-3] != '+')) return false;
    exponent = ((end[-2] - '0') * 10 + end[-1] - '0') * (end[-3] == '-' ? -1 : 1);
    end -= 4;
  }
  const int whole_length = std::countr_zero(DigitWord(cell + minus).faults() | std::uint64_t{1} << 63) / 8;
  const char* const mark = cell + minus + whole_length;
  if (whole_length == 0 || (mark != end && *mark != decimal)) return false;
  const int places = mark == end ? 0 : static_cast<int>(end - mark) - 1;

  const std::uint64_t whole = whole_length == 1 ? mark[-1] - '0' : DigitWord::before(mark, whole_length).value();
  const DigitWord low = DigitWord::before(end, places);
  std::uint64_t faults = low.faults();
  std::uint64_t digits = low.value();
  if (places > 8) {
    const DigitWord middle = DigitWord::before(end - 8, places - 8);
    const DigitWord high = DigitWord::before(end - 16, places - 16);
    faults |= middle.faults() | high.faults();
    digits += middle.value() * powers_of_ten[8] + high.value() * powers_of_ten[16];
    if (whole_length + places > 19 && (whole != 0 || places > 24 || high.value() >= 1000)) return false;
  }
  if (faults != 0) return false;
  digits += whole * powers_of_ten[std::min(places, 19)];

  std::uint64_t bits = 0;
  if (exponent == 0 && whole_length + places <= 15) {
    // Both are exact as doubles, so their quotient is correctly rounded.
    const auto exactly = [](std::uint64_t number) { return static_cast<double>(static_cast<std::int64_t>(number)); };
    bits = std::bit_cast<std::uint64_t>(exactly(digits) / exactly(powers_of_ten[places]));
  } else {
    const auto rounded = fast_float::compute_float<fast_float::binary_format<double>>(exponent - places, digits);
    if (rounded.power2 < 0) return false;
    bits = rounded.mantissa | static_cast<std::uint64_t>(rounded.power2) << 52;
  }
  value = std::bit_cast<double>(bits | static_cast<std::uint64_t>(minus) << 63);
  return true;
}

}  // namespace kernfit::io
