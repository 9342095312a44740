// Rows in the order of their cells, which brings equal ones together and owes nothing to their places in the file.
#pragma once

#include <functional>

#include "mlp/data/encoding.hpp"

namespace kernfit::mlp {

// Gives one column's cell in a row. NaN is a gap.
using CellReader = std::function<double(u32 row)>;

class SortedRows {
 public:
  SortedRows(const std::vector<CellReader>& columns, const RowList& rows);

  const RowList& rows() const { return rows_; }
  // The sets of two or more rows that agree in the first so many columns.
  std::vector<RowList> equal_sets(std::size_t columns) const;

 private:
  RowList rows_;
  // In how many of the first columns each row agrees with the one before.
  std::vector<u32> shared_;
};

}  // namespace kernfit::mlp
