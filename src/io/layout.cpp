#include "io/layout.hpp"

#include <algorithm>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/column_names.hpp"
#include "io/cursor.hpp"
#include "io/delimiter.hpp"
#include "io/header.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

// The lines at the top that are no part of the table, whatever its delimiter.
struct Preface {
  std::optional<char> declared_delimiter;
  Record last_comment;
};

bool is_comment(std::string_view line) {
  return line.starts_with("```") ||
         (line.starts_with('#') && !is_missing_number(line.substr(0, line.find_first_of(",;|\t "))));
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
      preface.last_comment = {.text = trim(line), .line = cursor.line()};
    } else if (!trim(line).empty()) {
      break;
    }
  }
  return preface;
}

// The names in a comment above rows without a header, as numpy.savetxt and gnuplot write them. May be none.
std::vector<std::string> names_in_comment(std::string_view comment, const Layout& layout) {
  if (!comment.starts_with('#')) return {};
  const std::string_view bare = comment.substr(std::min(comment.find_first_not_of('#'), comment.size()));
  // In "#,name,mass" the sign is itself a name.
  const bool sign_is_name = layout.delimiter != ' ' && bare.starts_with(layout.delimiter);
  for (const char delimiter : {layout.delimiter, ',', ' '}) {
    Record record = Cursor(sign_is_name ? comment : bare, 1, layout.width == 1 ? ' ' : delimiter).take_record();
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

void add_notes(const std::vector<Record>& records, const TableTop& top, const ReadOptions& options, Table& table) {
  const Record& first = records[top.first];
  if (top.first > 0) {
    table.notes.push_back(formatted("{}: passed over {} above the table. --skip sets where it starts.", table.source,
                                    lines_text(records.front().line, records[top.first - 1].line)));
  }
  if (top.subheadings > 0) {
    table.notes.push_back(
        formatted("{}: passed over {}, taken for units or a rule below the header.", table.source,
                  lines_text(records[top.first + 1].line, records[top.first + top.subheadings].line)));
  }
  if (!options.header && top.has_header && std::ranges::any_of(first.cells, is_value)) {
    table.notes.push_back(
        formatted("{}: took line {} for the header, though it holds numbers. If it is data, give "
                  "--header no.",
                  table.source, first.line));
  }
}

}  // namespace

Layout detect_layout(std::string_view text, const ReadOptions& options, Table& table) {
  Cursor start(text, 1, no_delimiter);
  for (std::size_t i = 0; i < options.skip.value_or(0) && !start.at_end(); ++i) start.skip_line();
  const Preface preface = take_preface(start);

  Layout layout;
  const std::optional<char> given = options.delimiter ? options.delimiter : preface.declared_delimiter;
  layout.delimiter = given ? *given : detect_delimiter(start.rest(), options.decimal);
  const std::vector<Record> records = sample_records({start.rest(), start.line(), layout.delimiter});
  if (records.empty()) {
    if (trim(text).empty()) throw InputError(formatted("{} is empty.", table.source));
    throw InputError(formatted("{} has no rows{}.", table.source,
                               options.skip > 0U ? " below the lines that --skip passes over" : ""));
  }

  for (const Record& record : records)
    check_width(record.cells.size(), formatted("{}, line {}", table.source, record.line));

  const TableTop top = find_top(records, layout.delimiter, options, table.source);
  const Record& first = records[top.first];
  layout.width = top.width;
  layout.least_width = top.least_width;
  layout.first_line = first.line;
  layout.starts_with_values = top.holds_values.front();
  add_notes(records, top, options, table);

  const Record& last_above = records[top.first + top.subheadings];
  Cursor body(text.substr(last_above.text.data() - text.data()), last_above.line, layout.delimiter);
  std::vector<std::string> commented;
  if (top.first == 0 && options.header != false && (!top.has_header || std::ranges::any_of(first.cells, is_value))) {
    commented = names_in_comment(preface.last_comment.text, layout);
  }
  const bool header_is_comment = !commented.empty() && (!top.has_header || options.header == true);
  if (header_is_comment) {
    layout.names = commented;
    table.notes.push_back(
        formatted("{}: took the column names from the comment on line {}.", table.source, preface.last_comment.line));
  } else if (top.has_header) {
    body.take_record();
    layout.names = first.cells;
    if (top.lacks_first_name) layout.names.insert(layout.names.begin(), "");
    if (std::ranges::count(top.holds_values, true) > 0 && std::ranges::any_of(first.cells, is_word)) {
      layout.header_text = first.text;
    }
  } else if (!options.header && options.columns.empty() && std::ranges::any_of(first.cells, is_word)) {
    table.notes.push_back(
        formatted("{}: took line {} for data, so the columns are c1, c2, ... If it holds their "
                  "names, give --header yes.",
                  table.source, first.line));
  }
  layout.body = body.rest();
  layout.body_line = body.line();

  for (const Record& record : records) {
    if (record.line < layout.body_line) continue;
    for (const std::string& cell : record.cells) layout.votes.add(cell);
  }
  return layout;
}

}  // namespace kernfit::io
