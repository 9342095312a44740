#include "mlp/data/feature_match.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/units.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {
namespace {

const Column& find_column(const Feature& feature, const Table& table, const io::NameIndex& known) {
  const std::optional<std::size_t> index = known.find(feature.name);
  if (!index) {
    std::vector<std::string> names(table.columns.size());
    std::ranges::transform(table.columns, names.begin(), &Column::name);
    throw InputError(formatted("{} has no column {}, which the model needs.{}", table.source, in_quotes(feature.name),
                               suggestion(feature.name, names)));
  }
  return feature.is_categorical() ? io::sound(table.columns[*index])
                                  : io::numeric_column(table, table.columns[*index], "a numeric feature of the model");
}

// Such numbers are usually in another unit.
void note_far_numbers(const Feature& feature, const Table& table, const Column& column,
                      std::vector<std::string>& notes) {
  const NumberColumn& range = feature.numbers;
  const auto is_far = [&](double value) {
    return value < range.least - range.margin() || value > range.most + range.margin();
  };
  const auto far = std::ranges::find_if(column.numbers, is_far);
  if (far == column.numbers.end() || range.least == range.most) return;
  notes.push_back(
      formatted("{}: {} is far outside the training rows' {} to {}; {} such a value. Is it in the same unit?",
                io::cell_place(table, column, far - column.numbers.begin()), *far, range.least, range.most,
                rows_have(std::count_if(far, column.numbers.end(), is_far))));
}

void note_gaps(const Feature& feature, const Table& table, const Column& column, std::vector<std::string>& notes) {
  std::size_t gaps = 0;
  for (std::size_t row = 0; row < column.size(); ++row) gaps += column.is_missing(row) ? 1 : 0;
  if (gaps == 0) return;
  notes.push_back(formatted("{}, column {}: {} no value, which training never saw; {}.", table.source,
                            in_quotes(column.name), rows_have(gaps),
                            feature.is_categorical() ? "no category is set" : "a typical value stands in"));
}

}  // namespace

void check_unnamed_columns(const Encoding& encoding, const Table& table, std::vector<std::string>& notes) {
  const std::size_t trained = encoding.conventions.unnamed_columns;
  const std::size_t given = table.conventions.unnamed_columns;
  if (trained == 0 || given == 0 || given == trained) return;
  const auto is_beyond = [&](const std::string& target) { return table.find(target) == nullptr; };
  const std::string widths = formatted("{} has {} without names, and the training table had {}", table.source,
                                       count_of(given, "column"), trained);
  if (given + encoding.targets.size() != trained || !std::ranges::all_of(encoding.targets, is_beyond)) {
    throw InputError(widths + ", so they cannot be matched by place. Say which they are, as in --columns c2,c3.");
  }
  if (given != encoding.columns().size())
    notes.push_back(widths + "; took the target for the one left out. If not, give --columns.");
}

const Column& match_feature(const Feature& feature, const Conventions& trained, const Table& table,
                            const io::NameIndex& known, std::vector<std::string>& notes) {
  const Column& column = find_column(feature, table, known);
  if (!feature.is_categorical()) {
    if (feature.is_date) io::check_could_be_dates(table, column);
    io::check_same_unit(trained, table, column);
    note_far_numbers(feature, table, column, notes);
  }
  if (!feature.has_gaps) note_gaps(feature, table, column, notes);
  return column;
}

void note_numbers_out_of_range(std::span<const Feature> features, const Table& table,
                               const std::vector<const Column*>& columns, std::vector<std::string>& notes) {
  constexpr std::size_t most_named = 5;
  std::vector<bool> is_outside(table.rows());
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < features.size(); ++index) {
    if (features[index].is_categorical()) continue;
    const NumberColumn& range = features[index].numbers;
    // A number that has passed through f32 is still the same one.
    const double slack = std::min(1e-7 * std::max(std::abs(range.least), std::abs(range.most)), 1e-3 * range.margin());
    const std::vector<double>& numbers = columns[index]->numbers;
    std::size_t count = 0;
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (!(numbers[row] < range.least - slack || numbers[row] > range.most + slack)) continue;
      is_outside[row] = true;
      ++count;
    }
    if (count > 0) parts.push_back(formatted("{} in {}", count, in_quotes(features[index].name)));
  }
  if (parts.empty()) return;
  if (const std::size_t all = parts.size(); all > most_named + 1) {
    parts.resize(most_named);
    parts.push_back(formatted("and some in {} more columns", all - most_named));
  }
  notes.push_back(formatted("{}: {} a number outside the training range, where the model is less sure: {}.",
                            table.source, rows_have(std::count(is_outside.begin(), is_outside.end(), true)),
                            joined(parts, ", ")));
}

std::string rows_have(std::size_t count) { return count_of(count, "row") + (count == 1 ? " has" : " have"); }

}  // namespace kernfit::mlp
