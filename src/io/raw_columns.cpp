#include "io/raw_columns.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/cell_numbers.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/huge_pages.hpp"
#include "io/plain_number.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using State = RawColumn::State;

// A column of longer numbers is not worth offering to `parse_short_number`.
constexpr std::size_t usual_short_length = 11;

// Lines of one kind that were passed over.
struct Skipped {
  std::size_t count = 0;
  std::size_t first_line = 0;

  void add(std::size_t line, std::size_t lines = 1) {
    if (count == 0) first_line = line;
    count += lines;
  }
};

std::size_t most_rows(const Layout& layout) {
  std::size_t lines = 1;
  for (std::size_t at = layout.body.find('\n'); at != std::string_view::npos; at = layout.body.find('\n', at + 1)) {
    ++lines;
  }
  return std::min(lines, layout.body.size() / layout.least_width + 1);
}

// One pass over the body. It adds to the columns that are not null.
class RowReader {
 public:
  RowReader(const Layout& layout, char decimal, std::vector<RawColumn*> columns, std::string_view source)
      : layout_(layout),
        decimal_(decimal),
        unquoted_decimal_(decimal == layout.delimiter ? '\0' : decimal),
        columns_(std::move(columns)),
        source_(source),
        cursor_(layout.body, layout.body_line, layout.delimiter),
        capacity_(most_rows(layout)) {}

  void read(RawTable& table) {
    reserve_in_huge_pages(lines_, capacity_);
    for (RawColumn* column : columns_) {
      if (column != nullptr && column->state == State::plain) reserve_in_huge_pages(column->numbers, capacity_);
    }
    std::array<std::string_view, 4> last_rows;
    while (find_row()) {
      last_rows[lines_.size() % last_rows.size()] = cursor_.rest();
      read_row();
    }
    std::ranges::sort(last_rows, std::greater(), &std::string_view::size);
    table.last_rows.assign(last_rows.begin(), std::ranges::find(last_rows, 0U, &std::string_view::size));
    table.lines = std::move(lines_);
    table.notes = notes();
  }

 private:
  // Moves past the lines that are not rows.
  bool find_row() {
    Skipped empty;
    for (; !cursor_.at_end(); cursor_.skip_line()) {
      if (cursor_.at_empty_row()) {
        empty.add(cursor_.line());
      } else if (at_comment()) {
        comments_.add(cursor_.line());
      } else if (at_header()) {
        headers_.add(cursor_.line());
      } else {
        if (empty.count > 0) pass_gap(empty);
        return true;
      }
    }
    return false;
  }

  // A spreadsheet writes an empty cell of a single column as an empty line. Dropping it would shift the rows below.
  void pass_gap(const Skipped& gap) {
    empty_rows_.add(gap.first_line, gap.count);
    for (std::size_t i = 0; layout_.width == 1 && i < gap.count; ++i) {
      add_cell(columns_.front(), "");
      lines_.push_back(gap.first_line + i);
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
    const std::string_view rest = cursor_.rest();
    return !header.empty() && rest.front() == header.front() && rest.starts_with(header) &&
           (rest.size() == header.size() || rest[header.size()] == '\n');
  }

  bool has_width(std::size_t cells) const { return cells == layout_.width || cells == layout_.least_width; }

  void read_row() {
    const std::string_view row = cursor_.rest();
    const std::size_t line = cursor_.line();
    std::size_t cells = 0;
    bool more = true;
    for (; more && cells < columns_.size(); more = cursor_.next_cell()) {
      RawColumn* column = columns_[cells++];
      if (column == nullptr || column->state != State::plain || !take_number(*column)) {
        add_cell(column, cursor_.take_cell());
      }
    }
    if (cursor_.broken_quote_line() != 0) {
      throw InputError(formatted("{}, line {}: a quote opens a cell and nothing closes it. Close it or remove it.",
                                 source_, cursor_.broken_quote_line()));
    }
    if (more || !has_width(cells)) fail_ragged(Cursor(row, line, layout_.delimiter).take_record());
    for (; cells < columns_.size(); ++cells) add_cell(columns_[cells], "");
    lines_.push_back(line);
  }

  // The usual cell is parsed where it stands, which also finds its end.
  bool take_number(RawColumn& column) {
    cursor_.skip_blanks();
    const std::string_view rest = cursor_.rest();
    double value = 0;
    std::size_t length = column.last_was_long ? 0 : parse_short_number(rest, unquoted_decimal_, value);
    if (length == 0) {
      length = parse_plain_number(rest, unquoted_decimal_, value);
      column.last_was_long = length > usual_short_length;
    }
    if (length == 0 || std::isnan(value) || !cursor_.take_exactly(length)) return false;
    column.numbers.push_back(value);
    column.spellings.add(value, rest.substr(0, length));
    return true;
  }

  void add_cell(RawColumn* column, std::string_view cell) {
    if (column == nullptr) return;
    if (column->state == State::plain) {
      double value = std::numeric_limits<double>::quiet_NaN();
      const bool is_number = parse_plain_number(cell, decimal_, value) == cell.size() && !std::isnan(value);
      if (is_number || is_missing_mark(cell)) {
        column->numbers.push_back(value);
        column->spellings.add(value, cell);
        return;
      }
      column->state = column->numbers.empty() ? State::labelled : State::deferred;
      column->numbers = std::vector<double>();
    }
    if (column->state != State::labelled) return;
    if (column->codes.empty()) column->codes.reserve(capacity_);
    column->codes.push_back(column->labels.code_of(cell));
  }

  [[noreturn]] void fail_ragged(const Record& record) const {
    const bool too_many = record.cells.size() > layout_.least_width;
    std::string remedy = too_many ? "Put quotes round a cell that holds the delimiter, or remove the extra cells."
                                  : "Complete the row, or remove it if it is a footnote.";
    if (lines_.size() < 2) remedy += " If the table starts lower or is split otherwise, give --skip or --delimiter.";
    throw InputError(formatted("{}, line {}: {} has {}, but line {} has {}. {}", source_, record.line,
                               in_quotes(record.text), count_of(record.cells.size(), "cell"), layout_.first_line,
                               record.cells.size() > layout_.width ? layout_.width : layout_.least_width, remedy));
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> list;
    const auto add = [&](const Skipped& lines, std::string_view verb, std::string_view noun, std::string_view how) {
      if (lines.count == 0) return;
      list.push_back(
          formatted("{}: {} {}{}, from line {}.", source_, verb, count_of(lines.count, noun), how, lines.first_line));
    };
    if (layout_.width == 1) add(empty_rows_, "read", "empty line", " as missing");
    if (layout_.width > 1) add(empty_rows_, "passed over", "empty row", "");
    add(comments_, "passed over", "comment", " among the rows");
    add(headers_, "passed over", "repeat", " of the header");
    return list;
  }

  const Layout& layout_;
  char decimal_;
  // A decimal comma between commas only counts in quotes. No text holds the zero that stands in for it.
  char unquoted_decimal_;
  std::vector<RawColumn*> columns_;
  std::string_view source_;
  Cursor cursor_;
  std::size_t capacity_;
  std::vector<std::size_t> lines_;
  Skipped empty_rows_;
  Skipped comments_;
  Skipped headers_;
};

}  // namespace

RawTable read_raw_columns(const Layout& layout, char decimal, const std::vector<bool>& as_text,
                          std::string_view source) {
  RawTable table{.columns = std::vector<RawColumn>(layout.width)};
  std::vector<RawColumn*> wanted;
  for (RawColumn& column : table.columns) {
    if (as_text[wanted.size()]) column.state = State::labelled;
    wanted.push_back(&column);
  }
  RowReader(layout, decimal, wanted, source).read(table);

  bool any_deferred = false;
  for (RawColumn*& column : wanted) {
    if (column->state == State::deferred) {
      column->state = State::labelled;
      any_deferred = true;
    } else {
      column = nullptr;
    }
  }
  if (any_deferred) RowReader(layout, decimal, wanted, source).read(table);
  return table;
}

}  // namespace kernfit::io
