#include "io/workbook/workbook.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/delimited.hpp"
#include "io/encoding.hpp"
#include "io/layout.hpp"
#include "io/workbook/sheet.hpp"

namespace kernfit::io {
namespace {

// Taken for gaps, such cells would drop their rows from a fit. Those in a title or a total do no harm.
void mark_uncomputed(const std::vector<xlsx::Uncomputed>& cells, const std::vector<std::string>& names, Table& table) {
  std::vector<bool> is_marked(names.size());
  for (const xlsx::Uncomputed& cell : cells) {
    if (cell.column >= names.size() || is_marked[cell.column] || !std::ranges::binary_search(table.lines, cell.line))
      continue;
    is_marked[cell.column] = true;
    const auto column = std::ranges::find(table.columns, names[cell.column], &Column::name);
    const std::string fault = formatted(
        "{}, cell {}, column {}: the file holds a formula but not its result. Recalculate it in a spreadsheet, and "
        "save it.",
        table.source, cell.address, in_quotes(names[cell.column]));
    (column == table.columns.end() ? table.notes.emplace_back() : column->fault) = fault;
  }
}

}  // namespace

bool is_workbook(std::string_view bytes) {
  const auto has = [&](std::string_view part) { return bytes.find(part) != std::string_view::npos; };
  return bytes.starts_with("PK\3\4") && (has("xl/workbook") || has("xl/worksheets/"));
}

void read_workbook(std::string_view bytes, ReadOptions options, Table& table) {
  xlsx::SheetText sheet = xlsx::read_sheet(bytes, table.source, options);
  sheet.text = decode_text(sheet.text, "UTF-8", table.source, "The workbook is damaged. Save it again.");
  options.delimiter = ',';
  // A "1,5" that was typed as text must not turn the stored 1.234 into 1234.
  if (sheet.shows_decimal && !options.decimal) options.decimal = '.';
  table.notes = std::move(sheet.notes);
  if (!sheet.first_repeat.empty()) {
    table.notes.push_back(formatted("{}: repeated merged labels in each of their rows (the first: cell {}).",
                                    table.source, sheet.first_repeat));
  }
  Table blank = table;
  read_delimited(sheet.text, options, table);
  if (!sheet.uncomputed.empty())
    mark_uncomputed(sheet.uncomputed, detect_layout(sheet.text, options, blank).names, table);
}

}  // namespace kernfit::io
