// Parsing the numbers of one column, a cell to each SIMD lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace kernfit::io {

// The cell of row r lies between the bytes `fences[r * stride]` and `fences[r * stride + 1]`.
struct ColumnCells {
  static constexpr std::size_t most_rows = 64;
  // This many bytes before a cell's end are read, however short it is.
  static constexpr std::size_t reach = 28;

  const char* const* fences;
  std::size_t stride;
  std::size_t rows;
};

// Reads cells such as -12.345 or 1.5e-07, correctly rounded, into `values`, which has room for `most_rows`. Returns a
// bit for each row that it has left to `parse_plain_number`.
template <Isa Set>
std::uint64_t parse_column(const ColumnCells& cells, char decimal, double* values);

}  // namespace kernfit::io
