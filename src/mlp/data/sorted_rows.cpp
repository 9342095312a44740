#include "mlp/data/sorted_rows.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::mlp {

SortedRows::SortedRows(const std::vector<CellReader>& columns, const RowList& rows)
    : rows_(rows), shared_(rows.size()) {
  // Each column sorts only the runs of rows that those before it left tied.
  std::vector<std::pair<std::size_t, std::size_t>> runs{{0, rows.size()}};
  std::vector<std::pair<double, u32>> cells;
  for (const CellReader& cell : columns) {
    for (const auto& [begin, end] : std::exchange(runs, {})) {
      cells.clear();
      for (std::size_t at = begin; at < end; ++at) {
        const double value = cell(rows_[at]);
        cells.emplace_back(std::isnan(value) ? INFINITY : value, rows_[at]);
      }
      std::ranges::sort(cells);
      for (std::size_t at = begin; at < end; ++at) {
        rows_[at] = cells[at - begin].second;
        if (at == begin || cells[at - begin].first != cells[at - begin - 1].first) continue;
        ++shared_[at];
        if (runs.empty() || runs.back().second != at) runs.emplace_back(at - 1, at);
        ++runs.back().second;
      }
    }
  }
}

std::vector<RowList> SortedRows::equal_sets(std::size_t columns) const {
  std::vector<RowList> sets;
  for (std::size_t at = 1; at < rows_.size(); ++at) {
    if (shared_[at] < columns) continue;
    if (shared_[at - 1] < columns) sets.push_back({rows_[at - 1]});
    sets.back().push_back(rows_[at]);
  }
  return sets;
}

}  // namespace kernfit::mlp
