#include "io/layout.hpp"

#include <algorithm>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/column_names.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/footer.hpp"
#include "io/header.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

// The lines at the top that are no part of the table, whatever its delimiter.
struct Preface {
  std::optional<char> declared_delimiter;
  std::vector<Record> comments;
};

bool is_comment(std::string_view line) {
  const std::string_view start = line.substr(0, line.find_first_of(",;|\t "));
  if (line.starts_with('%')) return start != "%" || line == "%" || line[1] == ' ';
  return line.starts_with("```") || (line.starts_with('#') && !is_missing_number(start));
}

Preface take_preface(Cursor& cursor) {
  Preface preface;
  for (; !cursor.at_end(); cursor.skip_line()) {
    const std::string_view line = cursor.rest().substr(0, cursor.rest().find('\n'));
    const std::string_view bare = line.starts_with('"') && line.size() == 7 ? line.substr(1, 5) : line;
    if (bare.size() >= 5 && lower_case(bare.substr(0, 4)) == "sep=" && bare[4] > 0 && bare[4] != '"' &&
        bare.find_first_not_of(bare[4], 4) == std::string_view::npos) {
      preface.declared_delimiter = bare[4];
    } else if (is_comment(trim(line))) {
      preface.comments.push_back({.text = trim(line), .line = cursor.line()});
    } else if (!trim(line).empty()) {
      break;
    }
  }
  return preface;
}

// The rows from which the layout is told.
std::vector<Record> sample_below(const Preface& preface, const Cursor& start, char delimiter, const Table& table) {
  std::vector<Record> records = sample_records({start.rest(), start.line(), delimiter});
  const auto has_percent = [](const Record& comment) { return comment.text.starts_with('%'); };
  // One such line alone may be a header that starts with "% yield".
  if (!records.empty() && std::ranges::count_if(preface.comments, has_percent) == 1) {
    const Record& last = preface.comments.back();
    const Record names = Cursor(last.text, last.line, delimiter).take_record();
    const bool are_names_below =
        std::ranges::any_of(records[0].cells, [](auto& cell) { return is_word(cell) && !is_unit(cell); });
    if (has_percent(last) && names.cells.size() == records[0].cells.size() && !are_names_below)
      records.insert(records.begin(), names);
  }
  for (Record& record : records) {
    check_width(record.cells.size(), formatted("{}, line {}", table.source, record.line));
    for (const std::string& mark : table.conventions.na) std::ranges::replace(record.cells, mark, "NA");
  }
  return records;
}

// The names in a comment above rows without a header, as numpy.savetxt and gnuplot write them. May be none.
std::vector<std::string> names_in_comment(std::string_view comment, const Layout& layout) {
  if (comment.find_first_of("#%") != 0) return {};
  const std::string_view bare = comment.substr(std::min(comment.find_first_not_of("#%"), comment.size()));
  // In "#,name,mass" the sign is itself a name.
  const bool sign_is_name = layout.delimiter != ' ' && bare.starts_with(layout.delimiter);
  for (const char delimiter : {layout.delimiter, ',', ' '}) {
    Record record = Cursor(sign_is_name ? comment : bare, 1, layout.width == 1 ? ' ' : delimiter).take_record();
    // A unit in brackets belongs to the name before it.
    for (std::size_t at = record.cells.size(); delimiter == ' ' && at-- > 1;) {
      if (record.cells[at].find_first_of("([") != 0) continue;
      record.cells[at - 1] += ' ' + record.cells[at];
      record.cells.erase(record.cells.begin() + static_cast<std::ptrdiff_t>(at));
    }
    const bool is_setting = bare.find_first_of(":=") != std::string_view::npos;
    if (record.filled() == layout.least_width && !is_setting && std::ranges::any_of(record.cells, is_word)) {
      return std::move(record.cells);
    }
  }
  return {};
}

std::string lines_text(std::size_t first, std::size_t last) {
  return first == last ? formatted("line {}", first) : formatted("lines {} to {}", first, last);
}

// Sets the layout's header, and returns a note on it or nothing.
std::string find_header(const Record& first, const TableTop& top, const Record& comment, const ReadOptions& options,
                        Layout& layout) {
  const bool has_values = std::ranges::any_of(first.cells, is_value);
  const bool has_words = std::ranges::any_of(first.cells, is_word);
  if (top.first == 0 && options.header != false && (!top.has_header || (has_values && options.header))) {
    layout.header = names_in_comment(comment.text, layout);
    if (!layout.header.empty()) return formatted("took the column names from the comment on line {}.", comment.line);
  }
  if (!top.has_header) {
    if (options.header || !options.columns.empty() || !has_words) return "";
    return formatted(
        "took line {} for data, so the columns are c1, c2, ... If it holds their names, give --header yes.",
        first.line);
  }
  layout.header = Cursor(first.text, first.line, layout.delimiter).take_record().cells;
  if (top.lacks_first_name) layout.header.insert(layout.header.begin(), "");
  layout.header_text = first.text;
  if (top.width > top.holds_values.size())
    return formatted("took the rows to lack only their last cell, {}.", in_quotes(layout.header.back()));
  if (options.header || !has_values) return "";
  return formatted("took line {} for the header, though it holds numbers. If it is data, give --header no.",
                   first.line);
}

// Where columns are known by their place, a first row to predict for can pass for a title, a comment or the header.
Cursor with_rows_above(const Cursor& body, Cursor at, const Layout& layout) {
  std::optional<Cursor> first;
  for (; at.line() < body.line() && !at.at_end(); at.skip_line()) {
    if (at.at_empty_row()) continue;
    if (!layout.must_answer(Cursor(at).take_record())) {
      first.reset();
    } else if (!first) {
      first = at;
    }
  }
  return first.value_or(body);
}

}  // namespace

bool Layout::must_answer(const Record& record) const {
  const auto holds_word = [&](std::size_t at) { return at < record.cells.size() && is_word(record.cells[at]); };
  return inputs && has_width(record.cells.size()) && std::ranges::none_of(*inputs, holds_word);
}

Layout detect_layout(std::string_view whole, const ReadOptions& options, Table& table) {
  const std::string_view text = without_last_lines(whole, options.skip_footer.value_or(0));
  Cursor start(text, 1, no_delimiter);
  for (std::size_t i = 0; i < options.skip.value_or(0) && !start.at_end(); ++i) start.skip_line();
  const Cursor top_line = start;
  Preface preface = take_preface(start);
  // Nothing but comments is more likely a table whose first column starts with #.
  if (start.at_end() && !preface.comments.empty()) {
    start = top_line;
    preface = {};
  }

  Layout layout;
  const std::optional<char> given = options.delimiter ? options.delimiter : preface.declared_delimiter;
  layout.delimiter = given ? *given : detect_delimiter(start.rest(), options.decimal);
  const std::vector<Record> records = sample_below(preface, start, layout.delimiter, table);
  if (records.empty()) {
    if (trim(whole).empty()) throw InputError(formatted("{} is empty.", table.source));
    const bool skips = options.skip > 0U || options.skip_footer > 0U;
    throw InputError(table.source + (skips ? " has no rows that --skip and --skip-footer leave." : " has no rows."));
  }

  const TableTop top = find_top(records, layout.delimiter, options, table.source);
  const Record& first = records[top.first];
  layout.width = top.width;
  layout.least_width = top.least_width;
  layout.first_line = first.line;
  const std::string on_header =
      find_header(first, top, preface.comments.empty() ? Record() : preface.comments.back(), options, layout);
  layout.names = column_names(layout.header, layout.least_width, layout.width, options, table);
  if (options.numeric_inputs) layout.inputs = NameIndex(layout.names).places_of(*options.numeric_inputs);
  layout.starts_with_values = top.holds_values.front() || (layout.inputs && std::ranges::count(*layout.inputs, 0) > 0);
  const auto has_hash = [&](const Record& row) {
    return row.text.starts_with('#') && is_value(row.cells[0].substr(1));
  };
  if (!layout.inputs && layout.starts_with_values &&
      2 * std::ranges::count_if(records, has_hash) >= std::ssize(records)) {
    throw InputError(table.source +
                     ": most rows start with #. Put a space after it if they are comments, or quotes round their first "
                     "cell if they are data.");
  }

  std::size_t last = top.first;
  const auto is_row = [&](const Record& row) {
    return layout.must_answer(row) && !is_rule(row.cells[row.filled() - 1]);
  };
  while (last < top.first + top.subheadings && !is_row(records[last + 1])) ++last;
  Cursor body(text.substr(records[last].text.data() - text.data()), records[last].line, layout.delimiter);
  if (!layout.header_text.empty()) body.take_record();
  if (layout.inputs && !layout.inputs->empty() &&
      (layout.header.empty() || (!options.columns.empty() && !options.header)))
    body = with_rows_above(body, {top_line.rest(), top_line.line(), layout.delimiter}, layout);
  layout.body = body.rest();
  layout.rest = whole.substr(layout.body.data() - whole.data());
  layout.body_line = body.line();
  if (body.line() <= first.line || std::ranges::count(top.holds_values, true) == 0 ||
      std::ranges::none_of(first.cells, is_word))
    layout.header_text = {};

  const auto note = [&](const std::string& what) { table.notes.push_back(table.source + ": " + what); };
  if (records.front().line < std::min(first.line, body.line())) {
    note(formatted("passed over {} above the table. --skip sets where it starts.",
                   lines_text(records.front().line, std::min(records[top.first - 1].line, body.line() - 1))));
  }
  if (last > top.first) {
    note(formatted("passed over {}, taken for units or a rule below the header.",
                   lines_text(records[top.first + 1].line, records[last].line)));
  }
  if (!on_header.empty() && (!top.has_header || body.line() > first.line || options.header)) note(on_header);
  for (const Record& record : records) {
    if (record.line < layout.body_line) continue;
    for (const std::string& cell : record.cells) layout.votes.add(cell);
  }
  return layout;
}

}  // namespace kernfit::io
