#include "io/row_reader.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/cell_numbers.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/encoding.hpp"
#include "io/plain_number.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using State = RawColumn::State;

class RowReader {
 public:
  RowReader(const Layout& layout, const Cursor& start, char decimal, std::string_view source, RawTable& table)
      : layout_(layout),
        decimal_(decimal),
        unquoted_decimal_(decimal == layout.delimiter ? '\0' : decimal),
        source_(source),
        start_(start.rest().data()),
        cursor_(start),
        table_(table) {}

  std::size_t read() {
    std::array<std::string_view, RawTable::last_rows_kept> last_rows;
    while (find_row()) {
      last_rows[table_.lines.size() % last_rows.size()] = cursor_.rest();
      read_row();
    }
    std::ranges::sort(last_rows, std::greater(), &std::string_view::size);
    table_.last_rows.assign(last_rows.begin(), std::ranges::find(last_rows, 0U, &std::string_view::size));
    return cursor_.line();
  }

 private:
  // Moves past the lines that are not rows.
  bool find_row() {
    Skipped empty;
    for (; !cursor_.at_end(); cursor_.skip_line()) {
      if (cursor_.at_empty_row()) {
        empty.add(cursor_.line());
      } else if (at_comment()) {
        table_.comments.add(cursor_.line());
      } else if (at_header()) {
        table_.headers.add(cursor_.line());
      } else {
        if (empty.count > 0) pass_gap(empty);
        return true;
      }
    }
    table_.ends_in_gap = empty.count > 0;
    return false;
  }

  // A spreadsheet writes an empty cell of a single column as an empty line. Dropping it would shift the rows below.
  void pass_gap(const Skipped& gap) {
    table_.empty_rows.add(gap.first_line, gap.count);
    for (std::size_t i = 0; layout_.width == 1 && i < gap.count; ++i) {
      add_cell(table_.columns.front(), "");
      table_.lines.push_back(gap.first_line + i);
    }
  }

  bool at_comment() const {
    const std::string_view rest = cursor_.rest();
    if (is_remark(rest)) return true;
    if (!rest.starts_with('#')) return false;
    // Otherwise it could be a row that starts with #N/A or a colour.
    const Record record = Cursor(cursor_).take_record();
    if (is_missing_number(record.cells.front())) return false;
    return !has_width(record.cells.size()) || (layout_.starts_with_values && record.cells.front().back() != '#');
  }

  bool at_header() const {
    const std::string_view header = layout_.header_text;
    std::string_view rest = cursor_.rest();
    // Files that were joined each bring their mark.
    if (rest.front() == byte_order_mark.front() && rest.size() > byte_order_mark.size() &&
        rest.starts_with(byte_order_mark))
      rest.remove_prefix(byte_order_mark.size());
    return !header.empty() && rest.front() == header.front() && rest.starts_with(header) &&
           (rest.size() == header.size() || rest[header.size()] == '\n');
  }

  bool has_width(std::size_t cells) const { return cells == layout_.width || cells == layout_.least_width; }

  void read_row() {
    const std::string_view row = cursor_.rest();
    const std::size_t line = cursor_.line();
    std::size_t cells = 0;
    bool more = true;
    for (; more && cells < layout_.width; more = cursor_.next_cell()) {
      const std::size_t first = cells;
      if (table_.columns[cells].state == State::plain) {
        cursor_.skip_blanks();
        cells = take_numbers(first);
      }
      if (cells == first) add_cell(table_.columns[cells++], cursor_.take_cell());
    }
    if (cursor_.broken_quote_line() != 0) {
      throw InputError(formatted("{}, line {}: a quote opens a cell and nothing closes it. Close it or remove it.",
                                 source_, cursor_.broken_quote_line()));
    }
    if (more || !has_width(cells)) fail_ragged(Cursor(row, line, layout_.delimiter).take_record());
    for (; cells < layout_.width; ++cells) add_cell(table_.columns[cells], "");
    table_.lines.push_back(line);
  }

  // The usual cell is parsed where it stands. Returns the first column whose cell is not, or the width after a whole
  // row of them.
  std::size_t take_numbers(std::size_t first) {
    const std::string_view rest = cursor_.rest();
    if (rest.size() <= cell_window || std::cmp_less(rest.data() - start_, cell_window)) return first;
    // Copies, which a store to a column cannot be thought to change.
    const char* const last_start = rest.data() + rest.size() - cell_window;
    const char delimiter = layout_.delimiter;
    const char decimal = unquoted_decimal_;
    RawColumn* column = table_.columns.data() + first;
    const RawColumn* const last = &table_.columns.back();
    const char* cell = rest.data();
    for (; column <= last && column->state == State::plain && cell < last_start; ++column) {
      const unsigned length = cell_length(cell, column == last ? '\n' : delimiter);
      double value = 0;
      if (length == cell_window || !parse_usual_number(cell, static_cast<int>(length), decimal, value)) break;
      column->numbers.push_back(value);
      column->spellings.add(value, {cell, length});
      cell += length + 1;
    }
    // Back to the separator, which the cursor must see.
    if (cell != rest.data()) cursor_.advance(cell - 1 - rest.data());
    return column - table_.columns.data();
  }

  void add_cell(RawColumn& column, std::string_view cell) {
    if (column.state == State::plain) {
      double value = std::numeric_limits<double>::quiet_NaN();
      const bool is_number = parse_plain_number(cell, decimal_, value) == cell.size() && !std::isnan(value);
      if (is_number || is_missing_mark(cell)) {
        column.numbers.push_back(value);
        column.spellings.add(value, cell);
        return;
      }
      column.leave_numbers();
    }
    if (column.state != State::labelled) return;
    if (column.codes.empty()) column.codes.reserve(table_.lines.capacity());
    column.codes.push_back(column.labels.code_of(cell));
  }

  [[noreturn]] void fail_ragged(const Record& record) const {
    const bool too_many = record.cells.size() > layout_.least_width;
    std::string remedy = too_many ? "Put quotes round a cell that holds the delimiter, or remove the extra cells."
                                  : "Complete the row, or remove it if it is a footnote.";
    if (table_.lines.size() < 2)
      remedy += " If the table starts lower or is split otherwise, give --skip or --delimiter.";
    throw InputError(formatted("{}, line {}: {} has {}, but line {} has {}. {}", source_, record.line,
                               in_quotes(record.text), count_of(record.cells.size(), "cell"), layout_.first_line,
                               record.cells.size() > layout_.width ? layout_.width : layout_.least_width, remedy));
  }

  const Layout& layout_;
  char decimal_;
  // A decimal comma between commas only counts in quotes. No text holds the zero that stands in for it.
  char unquoted_decimal_;
  std::string_view source_;
  const char* start_;
  Cursor cursor_;
  RawTable& table_;
};

}  // namespace

std::size_t read_rows(const Layout& layout, std::string_view text, std::size_t line, char decimal,
                      std::string_view source, RawTable& table) {
  return RowReader(layout, {text, line, layout.delimiter}, decimal, source, table).read();
}

}  // namespace kernfit::io
