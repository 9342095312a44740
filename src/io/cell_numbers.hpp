// What one cell says: a number in any of its spellings, or that there is none.
#pragma once

#include <fast_float/fast_float.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace kernfit::io {

// Reads the number that `text` starts with, as programs write one. Returns its length, or 0.
inline std::size_t parse_plain_number(std::string_view text, char decimal, double& value) {
  const char* first = text.data();
  if (text.starts_with('+') && !text.starts_with("+-")) ++first;
  const fast_float::parse_options format(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, text.data() + text.size(), value, format);
  // Out of range is no failure: the value is then infinite or zero.
  return result.ec == std::errc::invalid_argument ? 0 : result.ptr - text.data();
}

struct CellNumber {
  double value = 0;
  // "%", a currency sign, or nothing. A percentage's value is a fraction.
  std::string_view unit;
  bool has_thousands = false;
  // A negative number written as (5) or 5-.
  bool has_ledger_sign = false;
};

// The number that all of `cell` spells, as people and spreadsheets write one.
std::optional<CellNumber> parse_number(std::string_view cell, char decimal);

// Counts the cells that are numbers under one decimal mark only.
struct DecimalVotes {
  std::size_t point = 0;
  std::size_t comma = 0;
  // Cells such as 1.234, which are numbers under both.
  std::size_t either = 0;

  void add(std::string_view cell);
};

// Blank, NA and the like: missing in any column.
bool is_missing_mark(std::string_view cell);
// "None", a dash, #DIV/0! and the like: missing among numbers, but possibly a category among text.
bool is_missing_number(std::string_view cell);
// Digits, signs and marks that may not add up to a number, such as 12..5.
bool resembles_number(std::string_view cell);

}  // namespace kernfit::io
