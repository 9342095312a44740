// One pass over some rows.
#pragma once

#include "io/raw_columns.hpp"

namespace kernfit::io {

// Adds the rows of `text`, which starts on `line`, to the table's columns but for those that are deferred. Returns the
// number of the line after them. Throws InputError for a ragged row or an open quote.
std::size_t read_rows(const Layout& layout, std::string_view text, std::size_t line, char decimal,
                      std::string_view source, RawTable& table);

}  // namespace kernfit::io
