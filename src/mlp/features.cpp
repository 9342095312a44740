#include "mlp/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/scaling.hpp"

namespace kernfit::mlp {
namespace {

// Each category is an input of its own in every row, so memory and time grow with their number.
constexpr std::size_t max_categories = 256;

using ColumnSet = std::unordered_set<const Column*>;

ColumnSet column_set(const Table& table, const ColumnList& names) {
  const std::vector<const Column*> columns = io::select_columns(table, names);
  return {columns.begin(), columns.end()};
}

std::vector<const Column*> candidate_columns(const Table& table, const TrainOptions& options) {
  const ColumnSet targets = column_set(table, options.target);
  ColumnSet excluded = column_set(table, options.drop);
  std::vector<const Column*> columns = io::select_columns(table, options.features);
  for (const Column* column : columns) {
    if (targets.contains(column)) {
      throw OptionError(in_quotes(column->name) + " is a target, so it cannot also be in --features.");
    }
  }
  if (options.features.empty()) {
    for (const Column& column : table.columns) columns.push_back(&column);
    excluded.insert(targets.begin(), targets.end());
    if (!options.weight.empty()) excluded.insert(table.find(options.weight));
  }
  std::erase_if(columns, [&](const Column* column) { return excluded.contains(column); });
  return columns;
}

class FeatureFitter {
 public:
  FeatureFitter(const Table& table, const RowList& rows, std::vector<std::string>& notes)
      : table_(table), rows_(rows), notes_(notes) {}

  std::optional<Feature> numeric(const Column& column, Scale scale) const {
    const std::vector<double>& numbers = io::numeric_column(table_, column.name, "a feature").numbers;
    std::vector<double> values;
    values.reserve(rows_.size());
    for (const std::size_t row : rows_) {
      if (!std::isnan(numbers[row])) values.push_back(numbers[row]);
    }
    if (values.empty()) return leave_out(column, "it has no values");
    Feature feature{.name = column.name, .marks_missing = values.size() < rows_.size(), .is_date = column.is_date};
    fit_numeric_feature(feature, std::move(values), scale);
    return feature;
  }

  std::optional<Feature> categorical(const Column& column, bool was_asked_for) const {
    const Column text = io::as_text(table_.column(column.name));
    std::vector<std::size_t> counts(text.labels.size());
    for (const std::size_t row : rows_) {
      if (!text.is_missing(row)) ++counts[text.codes[row]];
    }
    std::vector<std::size_t> codes(counts.size());
    std::iota(codes.begin(), codes.end(), 0);
    std::erase_if(codes, [&](std::size_t code) { return counts[code] == 0; });
    const std::size_t present = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    if (present == 0) return leave_out(column, "it has no values");
    if (codes.size() == present && present > 1 && !was_asked_for) {
      return leave_out(column, "its text differs in every row, like a name or an ID");
    }

    Feature feature{.name = column.name, .marks_missing = present < rows_.size()};
    if (codes.size() > max_categories) {
      notes_.push_back(formatted("column {} has {} categories; the {} commonest are used, and the rest count as one.",
                                 in_quotes(column.name), codes.size(), max_categories));
      std::ranges::stable_sort(codes, std::greater(), [&](std::size_t code) { return counts[code]; });
      codes.resize(max_categories);
      feature.has_rare_categories = true;
    }
    for (const std::size_t code : codes) feature.categories.push_back(text.labels[code]);
    io::sort_labels(feature.categories);
    return feature;
  }

  std::nullopt_t leave_out(const Column& column, std::string_view reason) const {
    notes_.push_back(formatted("column {} is left out: {}.", in_quotes(column.name), reason));
    return std::nullopt;
  }

 private:
  const Table& table_;
  const RowList& rows_;
  std::vector<std::string>& notes_;
};

}  // namespace

std::vector<Feature> fit_features(const Table& table, const TrainOptions& options, Scale scale, const RowList& rows,
                                  std::vector<std::string>& notes) {
  const ColumnSet categorical = column_set(table, options.categorical);
  const FeatureFitter fitter(table, rows, notes);
  std::vector<Feature> features;
  for (const Column* column : candidate_columns(table, options)) {
    const bool was_asked_for = !options.features.empty() || categorical.contains(column);
    std::optional<Feature> feature;
    if (column->is_row_index && !was_asked_for) {
      fitter.leave_out(*column, "it holds row numbers");
    } else if (column->is_text || categorical.contains(column)) {
      feature = fitter.categorical(*column, was_asked_for);
    } else {
      feature = fitter.numeric(*column, scale);
    }
    if (feature) features.push_back(std::move(*feature));
  }
  if (features.empty()) {
    throw InputError(formatted("{} has no column to learn from besides the target{}", table.source,
                               notes.empty() ? "." : ": " + notes.back()));
  }
  return features;
}

}  // namespace kernfit::mlp
