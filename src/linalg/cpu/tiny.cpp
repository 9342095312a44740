#include "linalg/cpu/tiny.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "linalg/cpu/kernels.hpp"
#include "linalg/cpu/moves.hpp"
#include "runtime/threads.hpp"

namespace kernfit::linalg::cpu {
namespace {

constexpr i64 longest_side = 6;
constexpr i64 lanes = 64;

// Each element of a matrix, for `lanes` members of the batch.
template <class Sum>
using Planes = std::array<std::array<Sum, lanes>, longest_side * longest_side>;

// One row of a matrix through the batch, with the batch as its columns.
Matrix row_through_batch(const Matrix& matrix, i64 row, i64 first_batch) {
  return {matrix.from(row, 0, first_batch).data, matrix.type, matrix.column, matrix.batch};
}

template <class Ring>
void multiply_range(const Ring& ring, const Product& product, i64 first, i64 end) {
  using Factor = typename Ring::Factor;
  // The lanes whose sums stay in registers together.
  constexpr i64 group = 64 / sizeof(typename Ring::Sum);
  Planes<Factor> a{};
  Planes<Factor> b{};
  Planes<Stored<Ring>> c{};
  const bool a_is_signed = !is_unsigned(product.a.type);
  const bool b_is_signed = !is_unsigned(product.b.type);
  for (; first < end; first += lanes) {
    const i64 count = std::min(lanes, end - first);
    for (i64 step = 0; step < product.depth; ++step) {
      gather(row_through_batch(product.b, step, first), product.columns, count, b[step * product.columns].data(),
             lanes);
    }
    for (i64 row = 0; row < product.rows; ++row) {
      gather(row_through_batch(product.a, row, first), product.depth, count, a[0].data(), lanes);
      for (i64 column = 0; column < product.columns; ++column) {
        for (i64 start = 0; start < lanes; start += group) {
          std::array<typename Ring::Sum, group> sums{};
          for (i64 step = 0; step < product.depth; ++step) {
            for (i64 lane = 0; lane < group; ++lane) {
              Ring::add_product(sums[lane], ring.factor(a[step][start + lane], a_is_signed),
                                ring.factor(b[step * product.columns + column][start + lane], b_is_signed));
            }
          }
          for (i64 lane = 0; lane < group; ++lane) c[column][start + lane] = ring.result(sums[lane]);
        }
      }
      scatter(c[0].data(), lanes, row_through_batch(product.c, row, first), product.columns, count, false);
    }
  }
}

}  // namespace

std::optional<Product> as_tiny_batch(const Product& product) {
  if (std::max({product.rows, product.depth, product.columns}) <= longest_side) {
    return product.batches >= lanes / 4 ? std::optional(product) : std::nullopt;
  }
  Product tall = product.rows >= product.columns ? product : product.transposed();
  if (tall.batches > 1 || std::max(tall.depth, tall.columns) > longest_side) return std::nullopt;
  tall.batches = std::exchange(tall.rows, 1);
  tall.a.batch = tall.a.row;
  tall.b.batch = 0;
  tall.c.batch = tall.c.row;
  return tall;
}

void multiply_tiny_batch(const Product& product, int threads) {
  with_ring(product, [&](const auto& ring) {
    run_team(threads, [&](const TeamMember& member) {
      const auto [first, end] = member.share(product.batches, lanes);
      multiply_range(ring, product, static_cast<i64>(first), static_cast<i64>(end));
    });
  });
}

}  // namespace kernfit::linalg::cpu
