#include "io/row_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/cell_numbers.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/encoding.hpp"
#include "io/footer.hpp"
#include "io/pieces.hpp"
#include "io/plain_number.hpp"
#include "io/row_batch.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using State = RawColumn::State;

class RowReader {
 public:
  RowReader(const Layout& layout, const Cursor& start, char decimal, std::string_view source, RawTable& table)
      : layout_(layout),
        decimal_(decimal),
        source_(source),
        cursor_(start),
        batch_(start.rest().size(), layout.delimiter, layout.width),
        table_(table) {}

  std::size_t read() {
    std::array<std::string_view, RawTable::last_rows_kept> last_rows;
    while (find_row()) {
      last_rows[table_.lines.size() % last_rows.size()] = cursor_.rest();
      table_.lines.push_back(cursor_.line());
      const char* next_row = batch_.add(cursor_.rest());
      if (next_row == nullptr || batch_.is_full()) read_batch();
      if (next_row == nullptr) {
        read_irregular_row();
      } else {
        cursor_.skip_line_to(next_row);
      }
    }
    read_batch();
    std::ranges::sort(last_rows, std::greater(), &std::string_view::size);
    for (const std::string_view rest : last_rows) {
      if (!rest.empty()) table_.last_rows.emplace_back(Cursor(rest, 0, layout_.delimiter).take_record().text);
    }
    return cursor_.line();
  }

 private:
  // Moves past the lines that are not rows.
  bool find_row() {
    Tally empty;
    for (; !cursor_.at_end(); cursor_.skip_line()) {
      if (cursor_.at_empty_row()) {
        empty.add(cursor_.line());
      } else if (at_comment()) {
        table_.comments.add(cursor_.line());
      } else if (at_header()) {
        table_.headers.add(cursor_.line());
        for (std::size_t breaks = count_line_ends(layout_.header_text); breaks > 0; --breaks) cursor_.skip_line();
      } else {
        if (empty.any()) pass_gap(empty);
        return true;
      }
    }
    table_.ends_in_gap = empty.any();
    return false;
  }

  // A spreadsheet writes an empty cell of a single column as an empty line. Dropping it would shift the rows below.
  void pass_gap(const Tally& gap) {
    table_.empty_rows.add(gap.first, gap.rows);
    if (layout_.width == 1) read_batch();
    for (std::size_t i = 0; layout_.width == 1 && i < gap.rows; ++i) {
      add_cell(table_.columns.front(), "");
      table_.lines.push_back(gap.first + i);
    }
  }

  bool at_comment() const {
    const std::string_view rest = cursor_.rest();
    if (rest.front() != '#' && rest.front() != '%') return is_remark(rest);
    if (is_remark(rest) && !layout_.inputs) return true;
    // Otherwise it could be a row that starts with #N/A, a colour or a label such as "% yield".
    Cursor ahead = cursor_;
    const Record record = ahead.take_record();
    // It may be a row that the piece's end has cut short.
    if (layout_.pieces != nullptr && ahead.broken_quote_line() != 0) throw NeedsWholeText();
    const std::string& first = record.cells.front();
    if (is_missing_number(first) || layout_.must_answer(record)) return false;
    return is_remark(rest) || !layout_.has_width(record.cells.size()) ||
           (layout_.starts_with_values && first.back() != '#') ||
           (first.starts_with("% ") && std::ranges::none_of(record.cells, is_value));
  }

  bool at_header() const {
    const std::string_view header = layout_.header_text;
    std::string_view rest = cursor_.rest();
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());  // Joined files each bring one.
    return !header.empty() && rest.starts_with(header.front()) && rest.starts_with(header) &&
           (rest.size() == header.size() || rest[header.size()] == '\n');
  }

  void read_irregular_row() {
    const std::string_view row = cursor_.rest();
    const std::size_t line = cursor_.line();
    std::size_t cells = 0;
    bool more = true;
    for (; more && cells < layout_.width; more = cursor_.next_cell()) {
      add_cell(table_.columns[cells++], cursor_.take_cell());
    }
    if (cursor_.broken_quote_line() != 0) {
      throw InputError(formatted("{}, line {}: a quote opens a cell and nothing closes it. Close it or remove it.",
                                 source_, cursor_.broken_quote_line()));
    }
    if (more || !layout_.has_width(cells)) fail_ragged(Cursor(row, line, layout_.delimiter).take_record());
    for (; cells < layout_.width; ++cells) add_cell(table_.columns[cells], "");
  }

  void read_batch() {
    for (std::size_t at = 0; batch_.rows() > 0 && at < layout_.width; ++at) {
      RawColumn& column = table_.columns[at];
      if (column.state == State::plain && !add_numbers(at)) column.leave_numbers();
      for (std::size_t row = 0; column.state == State::labelled && row < batch_.rows(); ++row) {
        add_label(column, batch_.cell(row, at));
      }
    }
    batch_.clear();
  }

  // Adds the batch's cells to a column, unless one of them is not plain.
  bool add_numbers(std::size_t at) {
    std::array<double, ColumnCells::most_rows> values;
    for (std::uint64_t unread = batch_.parse(at, decimal_, values.data()); unread != 0; unread &= unread - 1) {
      const int row = std::countr_zero(unread);
      if (!read_plain(batch_.cell(row, at), values[row])) return false;
    }
    RawColumn& column = table_.columns[at];
    column.numbers.insert(column.numbers.end(), values.begin(), values.begin() + batch_.rows());
    for (std::size_t row = 0; !column.spellings.has_too_many() && row < batch_.rows(); ++row) {
      if (column.spellings.wants(values[row])) column.spellings.add(values[row], batch_.cell(row, at));
    }
    return true;
  }

  // A missing cell is NaN.
  bool read_plain(std::string_view cell, double& value) const {
    value = NAN;
    return (parse_plain_number(cell, decimal_, value) == cell.size() && !std::isnan(value)) || is_missing_mark(cell);
  }

  void add_cell(RawColumn& column, std::string_view cell) {
    double value = 0;
    if (column.state == State::plain && !read_plain(cell, value)) column.leave_numbers();
    if (column.state == State::labelled) add_label(column, cell);
    if (column.state != State::plain) return;
    column.numbers.push_back(value);
    column.spellings.add(value, cell);
  }

  void add_label(RawColumn& column, std::string_view cell) const {
    if (column.codes.empty()) column.codes.reserve(table_.lines.capacity());
    column.codes.push_back(column.labels.code_of(cell));
  }

  [[noreturn]] void fail_ragged(const Record& record) const {
    const bool too_many = record.cells.size() > layout_.least_width;
    std::string remedy =
        too_many ? "Put quotes round a cell that holds the delimiter, or remove the extra cells." : "Complete the row.";
    constexpr std::size_t longest = 50;  // Of a preamble or a footer.
    const std::size_t left = layout_.body_line + count_line_ends(without_last_lines(layout_.rest, 1)) + 1 - record.line;
    const std::size_t above = table_.lines.size() - 1;
    const std::vector<Record> below =
        sample_records({{record.text.begin(), cursor_.rest().end()}, record.line, layout_.delimiter});
    const auto is_like_last = [&](const Record& row) {
      return row.filled() == below.back().filled() &&
             std::ranges::all_of(std::span(row.cells).first(row.filled()), is_value);
    };
    const auto numbers = std::find_if_not(below.rbegin(), below.rend(), is_like_last).base();
    if (below.end() - numbers > 1 && above <= longest) {
      remedy +=
          formatted(" If the table starts on line {}, give --skip {} and --columns.", numbers->line, numbers->line - 1);
    } else if (left <= longest && above > 0) {
      remedy += formatted(" If a footer starts here, give --skip-footer {}.", left);
    }
    if (above <= 1) remedy += " If it is split otherwise, give --delimiter.";
    throw InputError(formatted("{}, line {}: {} has {}, but line {} has {}. {}", source_, record.line,
                               in_quotes(record.text), count_of(record.cells.size(), "cell"), layout_.first_line,
                               record.cells.size() > layout_.width ? layout_.width : layout_.least_width, remedy));
  }

  const Layout& layout_;
  char decimal_;
  std::string_view source_;
  Cursor cursor_;
  RowBatch batch_;
  RawTable& table_;
};

}  // namespace

std::size_t read_rows(const Layout& layout, std::string_view text, std::size_t line, char decimal,
                      std::string_view source, RawTable& table) {
  return RowReader(layout, {text, line, layout.delimiter}, decimal, source, table).read();
}

}  // namespace kernfit::io
