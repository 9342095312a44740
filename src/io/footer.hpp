// Totals, averages and footnotes below the data.
#pragma once

#include <cstddef>
#include <span>

#include "io/cursor.hpp"
#include "io/layout.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Blank lines at the very end do not count.
std::string_view without_last_lines(std::string_view text, std::size_t lines);

// Takes off the body's last lines that have another width and cannot be rows cut short. Returns the first of them.
std::optional<Record> take_footer(Layout& layout);

// How many of the table's last rows, which `last_rows` spell, only sum up or remark on the others. A doubtful one gets
// a note.
std::size_t count_summary_rows(std::span<const Record> last_rows, const Layout& layout, Table& table);

// Throws InputError if the first subtotal, or the last row whatever its label, sums up the rows above in every column.
void refuse_totals(const Table& table);

}  // namespace kernfit::io
