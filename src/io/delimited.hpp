// Reading a table from delimited text.
#pragma once

#include <string_view>

#include "kernfit/table.hpp"

namespace kernfit::io {

// Fills in `table`, whose source is set, from text as `decode_text` gives it.
void read_delimited(std::string_view text, const ReadOptions& options, Table& table);

}  // namespace kernfit::io
