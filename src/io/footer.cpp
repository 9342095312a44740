#include "io/footer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/delimiter.hpp"
#include "io/encoding.hpp"
#include "io/header.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

// What a label says that its row holds.
enum class Claim { sums, means, other };

std::optional<Claim> claim_of(std::string_view cell) {
  static const std::array<std::pair<Claim, std::vector<std::string>>, 3> labels{{
      {Claim::sums,
       split("total,totals,grand total,subtotal,sum,summe,gesamt,totaal,totale,somme,suma,all,overall", ',')},
      {Claim::means, split("mean,average,avg,mittelwert,moyenne", ',')},
      {Claim::other, split("median,min,max,std,sd,stdev,sem,variance,count,n", ',')},
  }};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string label = lower_case(cell);
  for (const auto& [claim, words] : labels) {
    if (std::ranges::find(words, label) != words.end()) return claim;
  }
  return label.starts_with("total ") || label.ends_with(" total") ? std::optional(Claim::sums) : std::nullopt;
}

// As in "*** end of export ***" or "(20 rows)".
bool is_decorated(const Record& record) {
  return record.text.find_first_of("*-=_[(<+") == 0 && is_word(record.cells[0]);
}

// A sentence that a spreadsheet has padded with delimiters, or that happens to split like a row.
bool is_footnote(const Record& record) {
  const std::string& cell = record.cells.front();
  if (record.text.find(' ') == std::string::npos || std::ranges::any_of(record.cells, is_value)) return false;
  return (record.cells.size() > 1 && record.filled() == 1 && cell.find(' ') != std::string::npos && is_word(cell)) ||
         (is_decorated(record) && record.text.ends_with(record.text.front()));
}

struct Label {
  std::size_t column;
  Claim claim;
};

// The record's first cell that is not empty, if that is a footnote or says "Total" or the like.
std::optional<Label> label_of(const Record& record) {
  if (is_footnote(record)) return Label{0, Claim::other};
  const auto cell = std::ranges::find_if_not(record.cells, &std::string::empty);
  const std::optional<Claim> claim = cell == record.cells.end() ? std::nullopt : claim_of(*cell);
  if (!claim) return std::nullopt;
  return Label{static_cast<std::size_t>(cell - record.cells.begin()), *claim};
}

struct Agreement {
  std::size_t numbers = 0;
  std::size_t sums = 0;
  std::size_t means = 0;
  // Of such a sum to its largest term. It is 2 for the last of a doubling series.
  double ratio = 0;
};

// How many numbers of `row` are the sum or the mean of the first `data_rows` rows.
Agreement agreement_of(const Table& table, std::size_t row, std::size_t data_rows) {
  Agreement agreement;
  for (const Column& column : table.columns) {
    if (column.is_text || column.is_missing(row) || column.numbers[row] == 0) continue;
    double sum = 0;
    double count = 0;
    double largest = 0;
    for (const double value : std::span(column.numbers).first(data_rows)) {
      if (std::isnan(value)) continue;
      sum += value;
      ++count;
      largest = std::max(largest, std::abs(value));
    }
    // Totals are often rounded for show.
    const auto is_near = [&](double value) { return std::abs(column.numbers[row] / value - 1) <= 2e-3; };
    ++agreement.numbers;
    agreement.sums += is_near(sum) ? 1 : 0;
    agreement.means += is_near(sum / count) ? 1 : 0;
    if (is_near(sum)) agreement.ratio = std::max(agreement.ratio, std::abs(sum) / largest);
  }
  return agreement;
}

bool is_summary(const Table& table, const Label& label, std::size_t row, std::size_t data_rows) {
  // No row of data has such a label in a column of numbers.
  const std::size_t words = std::ranges::count_if(table.columns[label.column].labels, is_word);
  if (words <= table.rows() - data_rows) return true;
  // Only what the label claims counts: any row is near the mean of a column that hardly varies, and Max is a name.
  const Agreement agreement = agreement_of(table, row, data_rows);
  return (label.claim == Claim::sums && agreement.sums > 0) || (label.claim == Claim::means && agreement.means > 0);
}

}  // namespace

std::string_view without_last_lines(std::string_view text, std::size_t lines) {
  if (lines > 0) text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
  for (; lines > 0 && !text.empty(); --lines) {
    text.remove_suffix(1);
    text = text.substr(0, text.rfind('\n') + 1);
  }
  return text;
}

std::optional<Record> take_footer(Layout& layout) {
  std::optional<Record> first;
  for (std::string_view above = layout.body; !(above = without_last_lines(above, 1)).empty();) {
    Cursor cursor(layout.body.substr(above.size()), 0, layout.delimiter);
    if (cursor.at_empty_row() || is_remark(cursor.rest())) continue;
    Record line = cursor.take_record();
    // An odd quote closes a cell of several lines.
    if (layout.has_width(line.cells.size()) || std::ranges::count(line.text, '"') % 2 == 1) break;
    const bool is_prose = is_word(line.cells[0]) && std::ranges::none_of(line.cells, is_value);
    if (!is_decorated(line) && !is_prose) break;
    // Among names, a word alone may be a row that was cut short.
    if (!is_decorated(line) && !layout.starts_with_values && !above.ends_with("\n\n")) continue;
    layout.body = above;
    first = std::move(line);
  }
  if (first) first->line = layout.body_line + count_line_ends(layout.body);
  return first;
}

std::size_t count_summary_rows(std::span<const Record> last_rows, const Layout& layout, Table& table) {
  const std::size_t rows = table.rows();
  std::vector<Label> labelled;
  while (labelled.size() < std::min(last_rows.size(), rows - 1)) {
    const Record& record = last_rows[last_rows.size() - 1 - labelled.size()];
    const std::optional<Label> label = label_of(record);
    if (!label || layout.must_answer(record)) break;
    const Column& column = table.columns[label->column];
    // A label that recurs is a category.
    if (column.is_text && std::ranges::count(column.codes, column.codes[rows - 1 - labelled.size()]) > 1) break;
    labelled.push_back(*label);
  }
  // The upper ones may be data that a total below them includes.
  for (std::size_t count = labelled.size(); count > 0; --count) {
    for (std::size_t i = 0; i < count; ++i) {
      if (is_summary(table, labelled[i], rows - 1 - i, rows - count)) return count;
    }
  }

  if (!labelled.empty()) {
    table.notes.push_back(
        formatted("{}, line {}: {} was read as data. If it is a total or a footnote, give --skip-footer 1.",
                  table.source, last_rows.back().line, in_quotes(last_rows.back().text)));
  }
  return 0;
}

void refuse_totals(const Table& table) {
  constexpr std::size_t labels_tried = 1000;
  const auto check = [&](std::size_t row, double least_ratio) {
    const Agreement agreement = agreement_of(table, row, row);
    if (agreement.sums < agreement.numbers || agreement.ratio < least_ratio) return;
    throw InputError(formatted(
        "{}, line {} sums up the rows above it. Remove such rows, {}or give --skip-footer 0 to read them as data.",
        table.source, table.lines[row], row + 1 == table.rows() ? "give --skip-footer 1 to leave it out, " : ""));
  };
  const std::size_t last = table.rows() - 1;
  bool has_gap = false;
  bool grows = last >= 3;
  for (const Column& column : table.columns) {
    has_gap |= column.is_missing(last);
    grows = grows && (column.is_text || !(std::abs(column.numbers[last]) < std::abs(column.numbers[last - 1])));
    for (std::size_t code = 0; code < std::min(column.labels.size(), labels_tried); ++code) {
      if (claim_of(column.labels[code]) != Claim::sums) continue;
      const auto row = std::ranges::find(column.codes, static_cast<std::int32_t>(code)) - column.codes.begin();
      check(row, 1.1);
      break;
    }
  }
  if (grows) check(last, has_gap ? 1.5 : 2.2);
}

}  // namespace kernfit::io
