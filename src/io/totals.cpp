#include "io/totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/header.hpp"

namespace kernfit::io {
namespace {

// What a label says that its row holds.
enum class Claim { sums, means, other };

std::optional<Claim> claim_of(std::string_view cell) {
  static const std::array<std::pair<Claim, std::vector<std::string>>, 3> labels{{
      {Claim::sums, split("total,totals,grand total,subtotal,sum,summe,gesamt,totaal,totale,somme,suma", ',')},
      {Claim::means, split("mean,average,avg,mittelwert,moyenne", ',')},
      {Claim::other, split("median,min,max,std,count", ',')},
  }};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string label = lower_case(cell);
  for (const auto& [claim, words] : labels) {
    if (std::ranges::find(words, label) != words.end()) return claim;
  }
  return label.starts_with("total ") ? std::optional(Claim::sums) : std::nullopt;
}

// A sentence that a spreadsheet has padded with delimiters.
bool is_footnote(const Record& record) {
  const std::string& cell = record.cells.front();
  return record.cells.size() > 1 && record.filled() == 1 && cell.find(' ') != std::string::npos && is_word(cell);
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

bool is_summary(const Table& table, const Label& label, std::size_t row, std::size_t data_rows) {
  // No row of data has such a label in a column of numbers.
  const std::size_t words = std::ranges::count_if(table.columns[label.column].labels, is_word);
  if (words <= table.rows() - data_rows) return true;
  // Only what the label claims counts: any row is near the mean of a column that hardly varies, and Max is a name.
  const Agreement agreement = agreement_of(table, row, data_rows);
  return (label.claim == Claim::sums && agreement.sums > 0) || (label.claim == Claim::means && agreement.means > 0);
}

}  // namespace

std::size_t count_summary_rows(std::span<const Record> last_rows, Table& table) {
  const std::size_t rows = table.rows();
  std::vector<Label> labelled;
  while (labelled.size() < std::min(last_rows.size(), rows - 1)) {
    const std::optional<Label> label = label_of(last_rows[last_rows.size() - 1 - labelled.size()]);
    if (!label) break;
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
