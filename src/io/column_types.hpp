// Deciding whether a column holds numbers, dates or text.
#pragma once

#include <functional>
#include <string>

#include "io/raw_columns.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

struct DecimalMark {
  char mark = '.';
  // False if neither an option nor any number in the file shows which mark it uses.
  bool is_certain = false;
  // Where people write decimal commas, it is usually a semicolon and never a comma.
  char delimiter = ',';
};

// The column that `raw` spells, with a fault if it cannot be trusted. `table` gives the lines and the marks for a gap,
// and takes the notes, the unit and the order of the dates.
Column typed_column(RawColumn raw, std::string name, bool as_text, DecimalMark decimal, const ReadOptions& options,
                    Table& table);

Column labelled_column(RawColumn raw, std::string name, const std::function<bool(std::string_view)>& is_missing);

}  // namespace kernfit::io
