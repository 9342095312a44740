#include "mlp/data/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

namespace kernfit::mlp {
namespace {

using Cell = std::function<double(u32 row)>;

// One for -0 and 0, and one for all NaNs.
u64 bits_of(double value) { return std::isnan(value) ? ~u64{0} : std::bit_cast<u64>(value + 0.0); }

// The sets of two or more rows with one hash.
std::vector<RowList> equal_sets(const std::vector<u64>& hashes, const RowList& rows) {
  std::vector<std::pair<u64, u32>> sorted(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) sorted[i] = {hashes[i], rows[i]};
  std::ranges::sort(sorted);
  std::vector<RowList> sets;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i].first != sorted[i - 1].first) continue;
    if (sets.empty() || sets.back().back() != sorted[i - 1].second) sets.push_back({sorted[i - 1].second});
    sets.back().push_back(sorted[i].second);
  }
  return sets;
}

// For each set, how many rows would have its cells if the columns were independent.
std::vector<double> chance_counts(const std::vector<RowList>& sets, const std::vector<Cell>& columns,
                                  const RowList& rows) {
  const auto all = static_cast<double>(rows.size());
  std::vector<double> counts(sets.size(), all);
  for (const Cell& cell : columns) {
    std::unordered_map<u64, double> rows_with;
    for (const RowList& set : sets) rows_with[bits_of(cell(set[0]))] = 0;
    for (const u32 row : rows) {
      if (const auto found = rows_with.find(bits_of(cell(row))); found != rows_with.end()) ++found->second;
    }
    for (std::size_t set = 0; set < sets.size(); ++set) counts[set] *= rows_with[bits_of(cell(sets[set][0]))] / all;
  }
  return counts;
}

// Returns whether any rows are equal, be it by chance.
bool mark_copies(const std::vector<Cell>& columns, const RowList& rows, std::vector<int>& firsts) {
  constexpr double unlikely = 0.5;
  // Columns that repeat one another make any row look unlikely. Many rows in each of a few cases are no copies.
  constexpr std::size_t few_cases = 40;
  constexpr std::size_t many_rows = 10;
  std::vector<u64> hashes(rows.size());
  for (const Cell& cell : columns) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      hashes[i] = random_bits(random_bits(hashes[i], 0), bits_of(cell(rows[i])));
  }
  const std::vector<RowList> sets = equal_sets(hashes, rows);
  if (sets.empty()) return false;
  std::size_t cases = rows.size();
  for (const RowList& set : sets) cases -= set.size() - 1;
  const std::vector<double> by_chance = chance_counts(sets, columns, rows);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (by_chance[set] >= unlikely || (cases < few_cases && sets[set].size() > many_rows)) continue;
    for (const u32 row : sets[set]) firsts[row] = firsts[sets[set][0]];
  }
  return true;
}

}  // namespace

std::vector<int> find_copies(const LabelledTable& data, std::size_t features, const RowList& rows) {
  std::vector<int> firsts(data.table.rows());
  std::iota(firsts.begin(), firsts.end(), 0);
  const std::vector<int> own = firsts;
  std::vector<Cell> columns;
  for (std::size_t feature = 0; feature < features; ++feature)
    columns.emplace_back([&, feature](u32 row) { return data.features.value(feature, row); });
  if (!mark_copies(columns, rows, firsts)) return {};
  // Features that are equal by chance are still a copy if an exact target is equal too.
  for (const std::vector<double>& values : data.targets.values)
    columns.emplace_back([&](u32 row) { return values[row]; });
  mark_copies(columns, rows, firsts);
  return firsts == own ? std::vector<int>() : firsts;
}

}  // namespace kernfit::mlp
