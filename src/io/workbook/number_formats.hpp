// A workbook stores dates, times and percentages as plain numbers. Only a cell's format tells them apart.
#pragma once

#include <string>
#include <string_view>

namespace kernfit::io::xlsx {

struct NumberFormat {
  // A `duration` counts hours past 24, as [h]:mm does.
  enum class Kind { plain, percent, date, date_time, time, duration };
  Kind kind = Kind::plain;
  // Of a format such as 00000, which pads postcodes and the like.
  std::size_t least_digits = 0;

  // One of those that a file names by number alone.
  static NumberFormat built_in(int id);
  // From a code such as "yyyy-mm-dd" or "0.0%".
  static NumberFormat of_code(std::string_view code);

  // Text that the table reader takes for the same kind of value. It has the digits that the format would hide too.
  std::string text_of(double value, bool counts_from_1904) const;
};

}  // namespace kernfit::io::xlsx
