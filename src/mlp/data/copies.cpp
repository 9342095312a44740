#include "mlp/data/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "mlp/data/sorted_rows.hpp"

namespace kernfit::mlp {
namespace {

// One for -0 and 0, and one for all NaNs.
u64 bits_of(double value) { return std::isnan(value) ? ~u64{0} : std::bit_cast<u64>(value + 0.0); }

// For each set, how many rows would have its cells if the columns were independent.
std::vector<double> chance_counts(const std::vector<RowList>& sets, std::span<const CellReader> columns,
                                  const RowList& rows) {
  const auto all = static_cast<double>(rows.size());
  std::vector<double> counts(sets.size(), all);
  for (const CellReader& cell : columns) {
    std::unordered_map<u64, double> rows_with;
    for (const RowList& set : sets) rows_with[bits_of(cell(set[0]))] = 0;
    for (const u32 row : rows) {
      if (const auto found = rows_with.find(bits_of(cell(row))); found != rows_with.end()) ++found->second;
    }
    for (std::size_t set = 0; set < sets.size(); ++set) counts[set] *= rows_with[bits_of(cell(sets[set][0]))] / all;
  }
  return counts;
}

void join(const RowList& set, Copies& copies) {
  for (const u32 row : set) copies.units[row] = copies.units[set[0]];
}

// Whether the cases differ in measurements, which new rows will not repeat, and not only in a few levels or codes.
bool are_measured(const LabelledTable& data, std::span<const Feature> features, const RowList& rows) {
  constexpr std::size_t least_values = 8;
  int whole_columns = 0;
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    if (features[feature].is_categorical()) continue;
    std::set<double> values;
    for (std::size_t at = 0; at < rows.size() && values.size() < least_values; ++at) {
      if (const double value = data.features.value(feature, rows[at]); !std::isnan(value)) values.insert(value);
    }
    if (values.size() < least_values) continue;
    const bool is_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
    if (!is_whole || ++whole_columns > 1) return true;
  }
  return false;
}

// Among the rows that agree in `columns`, which are the first of those that they were sorted by.
void mark_copies(const SortedRows& sorted, std::span<const CellReader> columns, Copies& copies) {
  constexpr double unlikely = 0.5;
  // Columns that repeat one another make any row look unlikely. Many rows in each of a few cases are no copies.
  constexpr std::size_t few_cases = 40;
  constexpr std::size_t many_rows = 10;
  const std::vector<RowList> sets = sorted.equal_sets(columns.size());
  if (sets.empty()) return;
  std::size_t cases = sorted.rows().size();
  for (const RowList& set : sets) cases -= set.size() - 1;
  const std::vector<double> by_chance = chance_counts(sets, columns, sorted.rows());
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (by_chance[set] >= unlikely) continue;
    if (cases < few_cases && sets[set].size() > many_rows) {
      if (copies.few_cases == 0) copies.few_cases = cases;
      continue;
    }
    join(sets[set], copies);
  }
}

}  // namespace

Copies find_copies(const LabelledTable& data, std::span<const Feature> described, const RowList& rows) {
  // A much heavier row would have its batch to itself.
  constexpr std::size_t most_repeats = 16;
  const std::size_t features = described.size();
  std::vector<CellReader> columns;
  columns.reserve(features + data.targets.values.size());
  for (std::size_t feature = 0; feature < features; ++feature)
    columns.emplace_back([&, feature](u32 row) { return data.features.value(feature, row); });
  for (const std::vector<double>& values : data.targets.values)
    columns.emplace_back([&](u32 row) { return values[row]; });
  const SortedRows sorted(columns, rows);
  Copies copies{sorted.rows(), std::vector<int>(data.table.rows()), sorted.equal_sets(columns.size())};
  std::iota(copies.units.begin(), copies.units.end(), 0);
  if (sorted.equal_sets(features) == copies.repeats && are_measured(data, described, sorted.rows())) {
    // Replicates would differ in their targets.
    for (const RowList& set : copies.repeats) join(set, copies);
  } else {
    mark_copies(sorted, std::span(columns).first(features), copies);
    // Features that are equal by chance are still a copy if an exact target is equal too.
    mark_copies(sorted, columns, copies);
  }
  std::erase_if(copies.repeats, [&](const RowList& set) {
    return set.size() > most_repeats || copies.units[set[0]] != copies.units[set[1]];
  });
  return copies;
}

}  // namespace kernfit::mlp
