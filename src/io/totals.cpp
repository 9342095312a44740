#include "io/totals.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/text.hpp"

#include "core/format.hpp"
#include "io/header.hpp"

namespace kernfit::io {
namespace {

bool is_summary_label(std::string_view cell) {
  static const std::vector<std::string> labels = split(
      "total,totals,grand total,subtotal,sum,mean,average,avg,median,min,max,std,count,summe,gesamt,mittelwert,totaal,"
      "totale,somme,moyenne,suma",
      ',');
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string label = lower_case(cell);
  return label.starts_with("total ") || std::ranges::find(labels, label) != labels.end();
}

// A sentence that a spreadsheet has padded with delimiters.
bool is_footnote(const Record& record) {
  const std::string& cell = record.cells.front();
  return record.cells.size() > 1 && record.filled() == 1 && cell.find(' ') != std::string::npos && is_word(cell);
}

// The column of the record's first cell that is not empty, if that is a footnote or says "Total" or the like.
std::optional<std::size_t> label_column(const Record& record) {
  if (is_footnote(record)) return 0;
  const auto cell = std::ranges::find_if_not(record.cells, &std::string::empty);
  if (cell == record.cells.end() || !is_summary_label(*cell)) return std::nullopt;
  return cell - record.cells.begin();
}

struct Agreement {
  std::size_t numbers = 0;
  std::size_t sums = 0;
  std::size_t means = 0;
};

// How many numbers of `row` are the sum or the mean of the first `data_rows` rows.
Agreement agreement_of(const Table& table, std::size_t row, std::size_t data_rows) {
  Agreement agreement;
  for (const Column& column : table.columns) {
    if (column.is_text || column.is_missing(row) || column.numbers[row] == 0) continue;
    double sum = 0;
    double count = 0;
    for (const double value : std::span(column.numbers).first(data_rows)) {
      if (std::isnan(value)) continue;
      sum += value;
      ++count;
    }
    // Totals are often rounded for show.
    const auto is_near = [&](double value) { return std::abs(column.numbers[row] / value - 1) <= 2e-3; };
    ++agreement.numbers;
    agreement.sums += is_near(sum) ? 1 : 0;
    agreement.means += is_near(sum / count) ? 1 : 0;
  }
  return agreement;
}

bool is_summary(const Table& table, const Column& labelled, std::size_t row, std::size_t data_rows) {
  // No row of data has such a label in a column of numbers.
  const std::size_t words = std::ranges::count_if(labelled.labels, is_word);
  if (words <= table.rows() - data_rows) return true;
  const Agreement agreement = agreement_of(table, row, data_rows);
  return agreement.sums + agreement.means > 0;
}

}  // namespace

std::size_t count_summary_rows(std::span<const Record> last_rows, Table& table) {
  const std::size_t rows = table.rows();
  std::vector<const Column*> labelled;
  while (labelled.size() < std::min(last_rows.size(), rows - 1)) {
    const auto index = label_column(last_rows[last_rows.size() - 1 - labelled.size()]);
    if (!index) break;
    const Column& column = table.columns[*index];
    // A label that recurs is a category.
    if (column.is_text && std::ranges::count(column.codes, column.codes[rows - 1 - labelled.size()]) > 1) break;
    labelled.push_back(&column);
  }
  const std::size_t data_rows = rows - labelled.size();
  for (std::size_t i = 0; i < labelled.size(); ++i) {
    if (is_summary(table, *labelled[i], rows - 1 - i, data_rows)) return labelled.size();
  }

  bool doubtful = !labelled.empty();
  // Without a label, only a gap in the row and sums in all its other cells give totals away.
  if (!doubtful && rows > 3 && std::ranges::any_of(last_rows.back().cells, &std::string::empty)) {
    const Agreement agreement = agreement_of(table, rows - 1, rows - 1);
    doubtful = agreement.numbers > 0 && agreement.sums == agreement.numbers;
  }
  if (doubtful) {
    table.notes.push_back(formatted("{}, line {}: {} was read as data. Remove it if it is a total or a footnote.",
                                    table.source, last_rows.back().line, in_quotes(last_rows.back().text)));
  }
  return 0;
}

}  // namespace kernfit::io
