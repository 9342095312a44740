// How a delimited file is laid out, found from its first rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/cell_numbers.hpp"
#include "io/cursor.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

class Pieces;

struct Layout {
  char delimiter = ',';
  // The header's cells. Empty without a header.
  std::vector<std::string> header;
  // The columns' names, all distinct.
  std::vector<std::string> names;
  // The places of `ReadOptions::numeric_inputs`.
  std::optional<std::vector<std::size_t>> inputs;
  // The header as the file has it, where a row that repeats it cannot be data. Otherwise empty.
  std::string_view header_text;
  // A row has `width` cells, or `least_width` if it leaves out trailing delimiters.
  std::size_t width = 0;
  std::size_t least_width = 0;
  // The line that set the width.
  std::size_t first_line = 0;
  bool starts_with_values = false;
  // The rows, and the line on which they start.
  std::string_view body;
  std::size_t body_line = 0;
  // The text from the body on, with any footer.
  std::string_view rest;
  // If set, the rows are in these, and `body` holds only the first.
  const Pieces* pieces = nullptr;
  int threads = 1;
  DecimalVotes votes;

  bool has_width(std::size_t cells) const { return cells == width || cells == least_width; }
  // Whether this is a row to predict for, whatever else it may look like.
  bool must_answer(const Record& record) const;
};

// Adds to the table's notes what it passes over. Throws InputError if `text` has no rows or is ambiguous.
Layout detect_layout(std::string_view text, const ReadOptions& options, Table& table);

}  // namespace kernfit::io
