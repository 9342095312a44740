#include "mlp/data/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/data/scaling.hpp"

namespace kernfit::mlp {
namespace {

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
    for (const std::string& name : {options.weight, options.group}) {
      if (!name.empty()) excluded.insert(table.find(name));
    }
  }
  std::erase_if(columns, [&](const Column* column) { return excluded.contains(column); });
  return columns;
}

bool is_named_like_an_id(const std::string& name) {
  // The last word, be it after a space, an underscore or a change to capitals.
  const auto is_in = [](char letter, char first, char last) { return letter >= first && letter <= last; };
  std::size_t first = 0;
  for (std::size_t at = 1; at < name.size(); ++at) {
    const bool follows_mark = std::string_view(" _.-").find(name[at - 1]) != std::string_view::npos;
    if (follows_mark || (is_in(name[at - 1], 'a', 'z') && is_in(name[at], 'A', 'Z'))) first = at;
  }
  constexpr std::array words{"id", "no", "no.", "nr", "num", "number", "serial", "index", "row", "key", "#"};
  return std::ranges::count(words, lower_case(name.substr(first))) > 0;
}

// Whole numbers that differ in every row may also be a dose, a year or a step of a simulation. So they must be named
// like an ID, or else count the rows of a table of classes, which are often sorted by class.
bool is_serial_number(const Column& column, const RowList& rows, Task task) {
  constexpr std::size_t least_rows = 20;
  if (column.is_text || column.is_date || rows.size() < least_rows) return false;
  const auto is_whole = [&](u32 row) { return column.numbers[row] == std::floor(column.numbers[row]); };
  if (!std::ranges::all_of(rows, is_whole)) return false;
  const bool is_named = is_named_like_an_id(column.name);
  if (!is_named && task == Task::regression) return false;
  std::vector<double> values = present_values(column.numbers, rows);
  const bool is_in_order = std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
  std::ranges::sort(values);
  if (std::ranges::adjacent_find(values) != values.end()) return false;
  // A shuffled part of such a table still has most of the numbers.
  return is_named || values.back() - values.front() < (is_in_order ? 4.0 : 1.5) * static_cast<double>(values.size());
}

void add_cycles(std::vector<Feature>& features, std::size_t date, const Column& column, const RowList& rows) {
  const NumberColumn range = features[date].numbers;
  for (const Cycle& cycle : cycles) {
    std::vector<double> places = present_values(column.numbers, rows);
    for (double& place : places) place = cycle.place_of(place);
    const auto [least, most] = std::ranges::minmax(places);
    // Midnight in a zone with summer time is at two hours of the day, which tell of no cycle.
    const bool varies = most - least > 1.001 && (cycle.is_stepped || std::ranges::any_of(places, [&](double place) {
                                                   return place != least && place != most;
                                                 }));
    if (!varies || range.most - range.least < cycle.least_periods * cycle.period * cycle.unit_seconds) continue;
    features.push_back({.name = column.name,
                        .numbers = {{}, 0, cycle.period},
                        .has_gaps = places.size() < rows.size(),
                        .cycle = &cycle,
                        .date = date});
  }
}

class FeatureFitter {
 public:
  FeatureFitter(const Table& table, const RowList& rows, std::vector<std::string>& notes)
      : table_(table), rows_(rows), notes_(notes) {}

  std::optional<Feature> numeric(const Column& column) const {
    const std::vector<double>& numbers = io::numeric_column(table_, column, "a feature").numbers;
    const std::vector<double> values = present_values(numbers, rows_);
    if (values.empty()) return leave_out(column, "it has no values");
    return Feature{.name = column.name,
                   .numbers = describe_numbers(values),
                   .has_gaps = values.size() < rows_.size(),
                   .is_date = column.is_date};
  }

  std::optional<Feature> categorical(const Column& column, bool was_asked_for, std::size_t most) const {
    const Column text = io::as_text(io::sound(column));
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

    Feature feature{.name = column.name, .has_gaps = present < rows_.size()};
    const std::size_t found = codes.size();
    if (found > most_one_hot) {
      // Nothing can be learned of a category from one row, and such rows teach a net what to do with a new one.
      const std::size_t repeated = std::ranges::count_if(counts, [](std::size_t count) { return count > 1; });
      std::ranges::stable_sort(codes, std::greater(), [&](std::size_t code) { return counts[code]; });
      codes.resize(std::clamp(repeated, most_one_hot, most));
    }
    if (codes.size() < found) {
      notes_.push_back(formatted("column {} has {} categories; the {} commonest are used, and the rest count as one.",
                                 in_quotes(column.name), found, codes.size()));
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

std::vector<Feature> fit_features(const Table& table, const TrainOptions& options, const RowList& rows, Task task,
                                  bool is_tuned, std::vector<std::string>& notes) {
  const ColumnSet categorical = column_set(table, options.categorical);
  const FeatureFitter fitter(table, rows, notes);
  std::vector<Feature> features;
  std::vector<const Column*> used;
  const std::vector<const Column*> candidates = candidate_columns(table, options);
  const Column* const time = options.time.empty() ? nullptr : table.find(options.time);
  for (const Column* column : candidates) {
    const bool was_asked_for = !options.features.empty() || categorical.contains(column);
    std::optional<Feature> feature;
    if (column->is_row_index && !was_asked_for) {
      fitter.leave_out(*column, "it holds row numbers");
    } else if (is_tuned && !was_asked_for && candidates.size() > 1 && column != time &&
               is_serial_number(*column, rows, task)) {
      fitter.leave_out(*column,
                       "its whole numbers differ in every row, like a serial number. To use it, name it in --features");
    } else if (column->is_text || categorical.contains(column)) {
      feature = fitter.categorical(*column, was_asked_for, is_tuned ? most_waved : most_one_hot);
    } else {
      feature = fitter.numeric(*column);
    }
    if (!feature) continue;
    features.push_back(std::move(*feature));
    used.push_back(column);
  }
  for (std::size_t index = 0; is_tuned && index < used.size(); ++index) {
    if (features[index].is_date) add_cycles(features, index, *used[index], rows);
  }
  if (features.empty()) {
    throw InputError(formatted("{} has no column to learn from besides the target{}", table.source,
                               notes.empty() ? "." : ": " + notes.back()));
  }
  return features;
}

}  // namespace kernfit::mlp
