// Totals, averages and footnotes below the data.
#pragma once

#include <cstddef>
#include <span>

#include "io/cursor.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// How many of the table's last rows, which `last_rows` spell, only sum up or remark on the others. A doubtful one gets
// a note.
std::size_t count_summary_rows(std::span<const Record> last_rows, Table& table);

}  // namespace kernfit::io
