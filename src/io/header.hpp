// Telling titles, the header and the data apart at the top of a file.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "io/cursor.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Where a table starts among the sampled records.
struct TableTop {
  // The header, or else the first row. The records before it are titles.
  std::size_t first = 0;
  bool has_header = false;
  // The header has no name for a first column of row names, as R writes it.
  bool lacks_first_name = false;
  // The records below the header that only give units or draw a line.
  std::size_t subheadings = 0;
  // A row has `width` cells, or `least_width` if it leaves out trailing delimiters.
  std::size_t width = 0;
  std::size_t least_width = 0;
  // Which columns hold mostly numbers or dates.
  std::vector<bool> holds_values;
};

// `records` must not be empty. Throws InputError where it takes an option to decide.
TableTop find_top(std::span<const Record> records, char delimiter, const ReadOptions& options, std::string_view source);

// Whether `cell` is text: not a value, a mistyped number or a missing one.
bool is_word(std::string_view cell);
// Whether it could be a unit, or draws a line.
bool is_unit(std::string_view cell);
bool is_rule(std::string_view cell);

}  // namespace kernfit::io
