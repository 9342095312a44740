// Reading a table from an .xlsx workbook.
#pragma once

#include <string_view>

#include "kernfit/table.hpp"

namespace kernfit::io {

bool is_workbook(std::string_view bytes);

// Fills in `table`, whose source is set. The sheet goes through the reader of text, so the same rules hold for both.
void read_workbook(std::string_view bytes, ReadOptions options, Table& table);

}  // namespace kernfit::io
