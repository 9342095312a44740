// What one cell says: a number in any of its spellings, or that there is none.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace kernfit::io {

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
  // Cells such as 1.234 and 1,234, which are numbers under both.
  std::size_t doubtful_point = 0;
  std::size_t doubtful_comma = 0;

  void add(std::string_view cell);
};

// Blank, NA and the like: missing in any column.
bool is_missing_mark(std::string_view cell);
// "None", a dash, #DIV/0! and the like: missing among numbers, but possibly a category among text.
bool is_missing_number(std::string_view cell);
// Digits, signs and marks that may not add up to a number, such as 12..5.
bool resembles_number(std::string_view cell);

}  // namespace kernfit::io
