// A workbook's sheet as the CSV that a spreadsheet would save of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernfit/table.hpp"

namespace kernfit::io::xlsx {

// A formula whose result the file does not hold. The text has a missing value in its place.
struct Uncomputed {
  // Such as "C7".
  std::string address;
  // Where it is in the text: the line on which its row starts, and its column from 0.
  std::size_t line = 0;
  std::size_t column = 0;
};

struct SheetText {
  // Empty if no cell holds anything.
  std::string text;
  // Whether a number was written with the decimal mark, which is that of the options, or a point.
  bool shows_decimal = false;
  // Whether it is one column of words, as a sheet of remarks is.
  bool is_prose = false;
  std::vector<Uncomputed> uncomputed;
  // The address of the first cell that takes its value from a merged one above it, if any does.
  std::string first_repeat;
  std::vector<std::string> notes;
};

// The sheet that the options name, or else the only visible one with a table.
SheetText read_sheet(std::string_view bytes, const std::string& source, const ReadOptions& options);

}  // namespace kernfit::io::xlsx
