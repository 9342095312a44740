// The cells of one sheet.
#pragma once

#include "io/workbook/archive.hpp"
#include "io/workbook/number_formats.hpp"
#include "io/workbook/sheet.hpp"

namespace kernfit::io::xlsx {

// What all the sheets of a workbook refer to.
struct Shared {
  std::vector<std::string> strings;
  // For each style.
  std::vector<NumberFormat> formats;
  bool counts_from_1904 = false;
  // The writer asks for all formulas to be worked out on opening, so their stored results may be placeholders.
  bool asks_to_recalculate = false;
};

// Of a shared or an inline string, which may be in several runs.
std::string string_of(const pugi::xml_node& item);

SheetText cells_as_text(const pugi::xml_node& sheet, const Shared& shared, char decimal, const Archive& archive);

}  // namespace kernfit::io::xlsx
