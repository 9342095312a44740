// Transposing a few rows, in squares of 16 bytes a side, which every instruction set can shuffle.
#pragma once

#include <cstring>

#include "mlp/engine/cpu/kernels.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

KERNFIT_INLINE void transpose_square(RowBuffer<const float> from, RowBuffer<float> to) {
  using Row [[gnu::vector_size(16)]] = float;
  Row rows[4];
  for (int row = 0; row < 4; ++row) std::memcpy(&rows[row], from.row(row), sizeof(Row));
  const auto zip_low = [](Row a, Row b) { return Row{a[0], b[0], a[1], b[1]}; };
  const auto zip_high = [](Row a, Row b) { return Row{a[2], b[2], a[3], b[3]}; };
  const Row left[] = {zip_low(rows[0], rows[2]), zip_low(rows[1], rows[3])};
  const Row right[] = {zip_high(rows[0], rows[2]), zip_high(rows[1], rows[3])};
  const Row columns[] = {zip_low(left[0], left[1]), zip_high(left[0], left[1]), zip_low(right[0], right[1]),
                         zip_high(right[0], right[1])};
  for (int row = 0; row < 4; ++row) std::memcpy(to.row(row), &columns[row], sizeof(Row));
}

KERNFIT_INLINE void transpose_square(RowBuffer<const double> from, RowBuffer<double> to) {
  const double columns[2][2] = {{from.row(0)[0], from.row(1)[0]}, {from.row(0)[1], from.row(1)[1]}};
  for (int row = 0; row < 2; ++row) std::memcpy(to.row(row), columns[row], sizeof(columns[row]));
}

// `rows` and `columns` are those of `from`.
template <class T>
KERNFIT_INLINE void transpose(RowBuffer<const T> from, int rows, int columns, RowBuffer<T> to) {
  constexpr int side = 16 / sizeof(T);
  if (rows < side || columns < side) {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row) to.row(column)[row] = from.row(row)[column];
    }
    return;
  }
  // The last square each way overlaps the one before it.
  for (int next_column = 0; next_column < columns; next_column += side) {
    const int column = lesser(next_column, columns - side);
    for (int next_row = 0; next_row < rows; next_row += side) {
      const int row = lesser(next_row, rows - side);
      transpose_square({from.row(row) + column, from.stride}, {to.row(column) + row, to.stride});
    }
  }
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
