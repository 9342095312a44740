#include "linalg/blas_call.hpp"

#include <algorithm>
#include <limits>

namespace kernfit::linalg {
namespace {

constexpr i64 largest = std::numeric_limits<int>::max();

// The stride of a dimension with one element means nothing.
std::optional<int> column_major_leading(const Matrix& matrix, i64 rows, i64 columns) {
  const i64 leading = columns == 1 ? rows : matrix.column;
  const bool fits = (rows == 1 || matrix.row == 1) && leading >= rows && leading <= largest;
  return fits ? std::optional(static_cast<int>(leading)) : std::nullopt;
}

std::optional<BlasCall::Operand> as_operand(const Matrix& matrix, i64 rows, i64 columns) {
  if (!matrix.is_aligned() || matrix.batch < 0) return std::nullopt;
  if (const auto leading = column_major_leading(matrix, rows, columns)) return {{false, *leading}};
  if (const auto leading = column_major_leading(matrix.transposed(), columns, rows)) return {{true, *leading}};
  return std::nullopt;
}

}  // namespace

std::optional<BlasCall> as_blas_call(const Product& given) {
  const DType type = given.c.type;
  if (!is_float(type) || given.a.type != type || given.b.type != type || given.depth == 0) return std::nullopt;
  if (std::max({given.rows, given.depth, given.columns, given.batches}) > largest) return std::nullopt;
  const Product product = column_major_leading(given.c, given.rows, given.columns) ? given : given.transposed();
  const auto a = as_operand(product.a, product.rows, product.depth);
  const auto b = as_operand(product.b, product.depth, product.columns);
  const auto c = as_operand(product.c, product.rows, product.columns);
  if (!a || !b || !c) return std::nullopt;
  return BlasCall{product, *a, *b, *c};
}

}  // namespace kernfit::linalg
