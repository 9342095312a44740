#include "io/delimited.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/column_names.hpp"
#include "io/column_types.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/footer.hpp"
#include "io/layout.hpp"
#include "io/pieces.hpp"
#include "io/raw_columns.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::io {
namespace {

DecimalMark choose_decimal(const DecimalVotes& votes, char delimiter, const ReadOptions& options) {
  if (options.decimal) return {*options.decimal, true};
  // Between commas, a quoted "1,5" is as likely a list, so any point decides.
  const bool comma = delimiter == ',' ? votes.comma > 0 && votes.point == 0 : votes.comma > votes.point;
  return {comma ? ',' : '.', comma || votes.point > 0};
}

// Columns of text get no vote: a remark such as "1,5" among words says nothing about the numbers.
bool may_vote(const RawColumn& column) {
  const std::size_t tried = std::min<std::size_t>(column.labels.size(), 20);
  std::size_t numbers = 0;
  for (std::size_t code = 0; code < tried; ++code) numbers += resembles_number(column.labels[code]) ? 1 : 0;
  return numbers * 2 >= tried;
}

// Whether 1.900 could be how it was written, with the point between thousands.
bool could_be_thousands(double value) {
  return std::abs(value) >= 1 && std::abs(value) < 1000 && std::round(value * 1000) / 1000 == value;
}

// The body, read with the mark that it shows. The first number to show one may lie below the layout's sample.
std::pair<RawTable, DecimalMark> read_with_its_mark(const Layout& layout, const std::vector<bool>& as_text,
                                                    const ReadOptions& options, std::string_view source) {
  const auto read = [&](char mark) { return read_raw_columns(layout, mark, as_text, RawColumn::State::plain, source); };
  DecimalVotes votes = layout.votes;
  DecimalMark decimal = choose_decimal(votes, layout.delimiter, options);
  RawTable raw = read(decimal.mark);
  if (decimal.is_certain) return {std::move(raw), decimal};

  const auto add_votes = [&](const RawColumn& column) {
    for (std::size_t code = 0; code < column.labels.size(); ++code) votes.add(column.labels[code]);
  };
  for (const RawColumn& column : raw.columns) {
    if (may_vote(column)) add_votes(column);
    for (const double value : column.numbers) {
      if (std::abs(value - std::trunc(value)) > 0) ++(could_be_thousands(value) ? votes.doubtful_point : votes.point);
    }
  }
  // A comma between commas would have needed quotes.
  const bool has_usual = options.like.decimal && options.like.decimal != layout.delimiter;
  const DecimalMark usual{has_usual ? *options.like.decimal : '.', has_usual};
  RawTable with_commas;
  if (votes.comma + votes.doubtful_comma > 0 || usual.mark == ',' ||
      (votes.doubtful_point > 0 && votes.point == 0 && layout.delimiter != ',')) {
    with_commas = read(',');
    // Plain numbers left no text to vote with. Now those that hold a point have.
    for (std::size_t at = 0; at < layout.width; ++at) {
      if (raw.columns[at].state == RawColumn::State::plain) add_votes(with_commas.columns[at]);
    }
  }
  decimal = choose_decimal(votes, layout.delimiter, options);
  // Only a file that shows no mark of its own takes another's.
  if (!decimal.is_certain) decimal = usual;
  // Cells such as 1.900 are then judged by their text.
  for (std::size_t at = 0; !decimal.is_certain && at < with_commas.columns.size(); ++at) {
    if (raw.columns[at].state == RawColumn::State::plain) raw.columns[at] = std::move(with_commas.columns[at]);
  }
  decimal.delimiter = layout.delimiter;
  return {std::move(decimal.mark == ',' ? with_commas : raw), decimal};
}

std::vector<bool> marked(const std::vector<std::string>& wanted, const std::vector<std::string>& names) {
  std::vector<bool> marks(names.size());
  for (const std::size_t place : NameIndex(names).places_of(wanted)) marks[place] = true;
  return marks;
}

void read_verbatim(const Layout& layout, const ReadOptions& options, Table& table) {
  const std::vector<bool> wanted = marked(options.verbatim_columns, layout.names);
  if (std::ranges::count(wanted, true) == 0) return;
  RawTable raw = read_raw_columns(layout, table.conventions.decimal.value_or('.'), wanted, RawColumn::State::deferred,
                                  table.source);
  for (std::size_t i = 0; i < layout.width; ++i) {
    if (wanted[i])
      table.verbatim.push_back(labelled_column(std::move(raw.columns[i]), layout.names[i], &std::string_view::empty));
  }
}

// R quotes all text, so there a bare NA is a gap.
bool quotes_all_but_na(const Layout& layout, std::size_t at, const Column& column) {
  const auto is_so = [&](const Record& row) {
    const bool is_quoted = at < row.cells.size() && row.text.find('"' + row.cells[at] + '"') != std::string_view::npos;
    return at >= row.cells.size() || is_quoted != (row.cells[at] == "NA");
  };
  return !column.label_fault.empty() && std::ranges::all_of(sample_records({layout.body, 1, layout.delimiter}), is_so);
}

// Reads the body into the table's columns, and returns the last rows.
std::vector<std::string> read_columns(const Layout& layout, const ReadOptions& options, Table& table) {
  const std::vector<bool> as_text = marked(options.text_columns, layout.names);
  auto [raw, decimal] = read_with_its_mark(layout, as_text, options, table.source);
  if (raw.lines.empty()) {
    throw InputError(formatted("{} has a header but no rows. If line {} is data, give --header no.", table.source,
                               layout.first_line));
  }

  if (decimal.is_certain) table.conventions.decimal = decimal.mark;
  table.lines = std::move(raw.lines);
  std::ranges::move(raw.notes(table.source), std::back_inserter(table.notes));
  if (!options.decimal && decimal.mark == ',' && (layout.delimiter == ',' || layout.width == 1)) {
    table.notes.push_back(table.source + ": took commas for decimal marks. If not, give --decimal '.' or --delimiter.");
  }
  for (std::size_t i = 0; i < layout.width; ++i) {
    table.columns.push_back(
        typed_column(std::move(raw.columns[i]), layout.names[i], as_text[i], decimal, options, table));
    if (quotes_all_but_na(layout, i, table.columns.back())) table.columns.back().label_fault.clear();
  }
  return std::move(raw.last_rows);
}

// Whole numbers or distinct names. An unnamed column of measurements, dates or categories may well be a feature.
bool could_be_row_index(const Column& column) {
  constexpr double earliest_likely_date = 1e8;
  if (column.is_text) return column.labels.size() == column.size();
  return std::ranges::all_of(column.numbers, [](double value) {
    return value == std::floor(value) && value >= 0 && value < earliest_likely_date;
  });
}

// Drops the empty columns that stray delimiters make, and marks a row index.
void settle_unnamed_columns(const Layout& layout, const ReadOptions& options, Table& table) {
  const bool has_header = !layout.header.empty();
  std::vector<Column> kept;
  for (std::size_t i = 0; i < layout.width; ++i) {
    Column& column = table.columns[i];
    const std::string_view in_header = i < layout.header.size() ? std::string_view(layout.header[i]) : "";
    const bool unnamed = in_header.empty() && i >= options.columns.size();
    std::size_t row = 0;
    while (unnamed && row < column.size() && column.is_missing(row)) ++row;
    if (row == column.size() && column.fault.empty() && (has_header || i >= layout.least_width)) continue;
    if (unnamed && has_header && i >= layout.header.size() && row < column.size()) {
      throw InputError(
          formatted("{}, line {}: column {} holds a cell, but the header has only {}. Remove the cell "
                    "or name the column.",
                    table.source, table.lines[row], i + 1, count_of(layout.header.size(), "name")));
    }
    const bool placed_as_index = (unnamed && i == 0 && has_header) || column.name.starts_with("Unnamed: 0");
    column.is_row_index = placed_as_index && layout.width > 1 && could_be_row_index(column);
    if (unnamed && has_header) {
      table.notes.push_back(
          formatted("{}: column {} has no name, so it is called {}.", table.source, i + 1, in_quotes(column.name)));
    }
    kept.push_back(std::move(column));
  }
  table.columns = std::move(kept);
  if (table.columns.empty()) throw InputError(formatted("{} has no names and no values.", table.source));
}

}  // namespace

void read_delimited(std::string_view text, const ReadOptions& options, Table& table, Pieces* pieces) {
  Layout layout = detect_layout(text, options, table);
  if (pieces != nullptr) {
    pieces->cut_after(layout.body_line - 1);
    layout.pieces = pieces;
    layout.threads = thread_count(options.threads);
  }
  const bool seeks_footer = options.skip_footer != 0U;
  std::optional<Record> footer = seeks_footer && pieces == nullptr ? take_footer(layout) : std::nullopt;
  const Table before = table;
  const std::vector<std::string> texts = read_columns(layout, options, table);
  std::vector<Record> last_rows;
  last_rows.reserve(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i)
    last_rows.push_back(Cursor(texts[i], table.lines[table.rows() - texts.size() + i], layout.delimiter).take_record());

  if (const std::size_t summaries = seeks_footer ? count_summary_rows(last_rows, layout, table) : 0) {
    if (pieces != nullptr) throw NeedsWholeText();
    // Their labels have swayed the columns' types, so the rows above them are read afresh.
    footer = last_rows[last_rows.size() - summaries];
    Cursor end(layout.body, layout.body_line, layout.delimiter);
    while (end.line() < footer->line) end.skip_line();
    layout.body.remove_suffix(end.rest().size());
    table = before;
    read_columns(layout, options, table);
  }
  if (footer) {
    table.notes.push_back(formatted("{}: passed over the end of the file, from line {}: {}.{}", table.source,
                                    footer->line, in_quotes(footer->text),
                                    layout.has_width(footer->cells.size()) ? " --skip-footer 0 keeps it." : ""));
  }
  if (seeks_footer && !layout.inputs) refuse_totals(table);
  read_verbatim(layout, options, table);
  settle_unnamed_columns(layout, options, table);
  if (layout.header.empty() && options.columns.empty()) table.conventions.unnamed_columns = table.columns.size();
}

}  // namespace kernfit::io
