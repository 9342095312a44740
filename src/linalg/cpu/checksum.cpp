// The check of an integer product on the CPU.
#include "linalg/checksum.hpp"

#include <algorithm>
#include <array>

#include "linalg/product.hpp"
#include "runtime/threads.hpp"

namespace kernfit::linalg {
namespace {

constexpr i64 checked_at_once = 256;
using ColumnSums = std::array<checksum::Sum, checked_at_once>;

// The weighted sum of each of the first `columns` columns.
void sum_columns(const Matrix& matrix, i64 rows, i64 columns, u64 first_weight, ColumnSums& sums) {
  // So few rows stay in the cache from one column to the next, whichever way the memory runs.
  constexpr i64 slab = 8;
  std::fill_n(sums.begin(), columns, 0);
  with_type(matrix.type, [&]<class T> {
    for (i64 first = 0; std::is_integral_v<T> && first < rows; first += slab) {
      const i64 count = std::min(slab, rows - first);
      std::array<i64, slab> weights{};
      for (i64 row = 0; row < count; ++row) weights[row] = checksum::weight(first_weight + first + row);
      for (i64 column = 0; column < columns; ++column) {
        checksum::Sum sum = sums[column];
        for (i64 row = 0; row < count; ++row) {
          const T value = read_element<T>(matrix.data, (first + row) * matrix.row + column * matrix.column);
          sum += static_cast<checksum::Sum>(value) * weights[row];
        }
        sums[column] = sum;
      }
    }
  });
}

void add_inputs(const Product& product, u64 seed, i64 batch, i64 first, checksum::Total& total) {
  const i64 count = std::min(checked_at_once, product.depth - first);
  ColumnSums left;
  ColumnSums right;
  sum_columns(product.a.from(0, first, batch), product.rows, count, seed + batch * product.rows, left);
  sum_columns(product.b.from(first, 0, batch).transposed(), product.columns, count, seed + checksum::column_offset,
              right);
  for (i64 at = 0; at < count; ++at) total.add_product(left[at], right[at]);
}

void subtract_result(const Product& product, u64 seed, i64 batch, i64 first, checksum::Total& total) {
  const i64 count = std::min(checked_at_once, product.rows - first);
  ColumnSums sums;
  sum_columns(product.c.from(first, 0, batch).transposed(), product.columns, count, seed + checksum::column_offset,
              sums);
  for (i64 at = 0; at < count; ++at) {
    total.add_product(-i64{checksum::weight(seed + batch * product.rows + first + at)}, sums[at]);
  }
}

}  // namespace

bool has_wrapped_on_cpu(const Product& product, u64 seed, int threads) {
  constexpr i64 elements_per_task = 1 << 17;
  const i64 input_parts = divide_up(product.depth, checked_at_once);
  const i64 parts = input_parts + divide_up(product.rows, checked_at_once);
  const i64 elements = (product.rows + product.columns) * product.depth + product.rows * product.columns;
  const i64 per_task = divide_up(elements_per_task, divide_up(elements, parts));
  std::vector<checksum::Total> totals(threads);
  parallel_for(threads, divide_up(product.batches * parts, per_task), [&](i64 task, int rank) {
    checksum::Total total = totals[rank];
    for (i64 at = task * per_task; at < std::min((task + 1) * per_task, product.batches * parts); ++at) {
      const i64 part = at % parts;
      part < input_parts ? add_inputs(product, seed, at / parts, part * checked_at_once, total)
                         : subtract_result(product, seed, at / parts, (part - input_parts) * checked_at_once, total);
    }
    totals[rank] = total;
  });
  std::array<u64, checksum::Total::limb_count> limbs{};
  for (const checksum::Total& total : totals) {
    for (int place = 0; place < std::ssize(limbs); ++place) limbs[place] += total.limb(place);
  }
  return !checksum::is_zero(limbs.data());
}

}  // namespace kernfit::linalg
