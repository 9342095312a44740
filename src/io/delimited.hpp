// Reading a table from delimited text.
#pragma once

#include <string_view>

#include "io/pieces.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Fills in `table`, whose source is set, from text as `decode_text` gives it.
// With `pieces`, `text` is their head, and NeedsWholeText may be thrown.
void read_delimited(std::string_view text, const ReadOptions& options, Table& table, Pieces* pieces = nullptr);

}  // namespace kernfit::io
