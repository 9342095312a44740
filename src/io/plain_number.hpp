// Numbers as programs write them. Nearly all the time of reading a table is spent here.
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace kernfit::io {

// The digits at the front of eight bytes, read without a branch.
struct DigitRun {
  unsigned length;
  std::uint64_t value;

  explicit DigitRun(const char* bytes) {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t each_byte = 0x0101010101010101;
    std::memcpy(&value, bytes, sizeof value);
    value ^= '0' * each_byte;
    // Adding 0x76 sets the top bit of a byte above 9. A carry only disturbs bytes after the first such one.
    length = std::countr_zero(((value + 0x76 * each_byte) | value) & (0x80 * each_byte)) / 8;
    // Two shifts, because one of 64 bits is undefined.
    value = value << (32 - 4 * length) << (32 - 4 * length);
    // Join neighbours into pairs of digits, then fours, then all eight.
    value = (value * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    value = (value * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    value = value * (std::uint64_t{10000} << 32 | 1) >> 32;
  }
};

// Reads a number with under eight digits on each side of the mark and no exponent. Returns its length, or 0.
// The digits and the power of ten are both exact as doubles, so their quotient is correctly rounded.
inline std::size_t parse_short_number(std::string_view text, char decimal, double& value) {
  static constexpr std::array<std::int64_t, 8> powers_of_ten{1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
  static constexpr std::array<double, 2> signs{1, -1};
  constexpr std::size_t most_bytes_read = 17;
  if (text.size() < most_bytes_read) return 0;
  const std::size_t minus = text[0] == '-' ? 1 : 0;
  const DigitRun whole(&text[minus]);
  if (whole.length == 0 || whole.length == 8) return 0;
  std::size_t length = minus + whole.length;
  if (text[length] == decimal) {
    const DigitRun fraction(&text[length + 1]);
    if (fraction.length == 8) return 0;
    length += 1 + fraction.length;
    const std::int64_t scale = powers_of_ten[fraction.length];
    const auto digits = static_cast<std::int64_t>(whole.value * scale + fraction.value);
    value = signs[minus] * static_cast<double>(digits) / static_cast<double>(scale);
  } else {
    value = signs[minus] * static_cast<double>(static_cast<std::int64_t>(whole.value));
  }
  return text[length] == 'e' || text[length] == 'E' ? 0 : length;
}

// Reads the number that `text` starts with. Returns its length, or 0.
inline std::size_t parse_plain_number(std::string_view text, char decimal, double& value) {
  const char* first = text.data();
  if (text.starts_with('+') && !text.starts_with("+-")) ++first;
  const fast_float::parse_options format(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, text.data() + text.size(), value, format);
  // Out of range is no failure: the value is then infinite or zero.
  return result.ec == std::errc::invalid_argument ? 0 : result.ptr - text.data();
}

}  // namespace kernfit::io
