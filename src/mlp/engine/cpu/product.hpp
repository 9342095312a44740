// The register-tiled matrix product behind the forward pass, the backward pass and the gradient.
#pragma once

#include "mlp/engine/cpu/kernels.hpp"
#include "mlp/engine/cpu/simd.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// A tile's sums, a row of B and a broadcast of A fill the register file.
constexpr int tile_rows = 6;
constexpr int tile_vectors = vector_registers(Isa::KERNFIT_ISA) / 8;

template <class T>
constexpr int panel_columns = tile_vectors * lanes<T>;

// What happens to the sums on their way out of the registers. `multiply` is by what `out` holds. `relu_dot` adds the
// ReLUs' weighted values to `dots`, and stores 1 for a unit that is on and 0 for the others.
enum class Finish { store, relu, gate_by_sign, multiply, relu_dot };

// out = finish(start + A B) for one panel of columns. Terms are added in order, so a product cut into passes has the
// bits of the whole.
template <class T>
struct Product {
  // A's entries are broadcast one at a time, so it may be laid out either way.
  const T* a;
  std::size_t a_row_step;
  std::size_t a_term_step;
  // It need not be aligned.
  RowBuffer<const T> b;
  // At least one.
  std::size_t terms;
  // Null for zeros. A stride of 0 repeats the biases in each row.
  RowBuffer<const T> start;
  RowBuffer<T> out;
  // What `gate_by_sign` reads. It has the stride of `out`.
  const T* gate = nullptr;
  // For `relu_dot`: a weight for each column, and a vector of partial sums for each row.
  const T* dot_weights = nullptr;
  Vector<T>* dots = nullptr;
};

template <class T, int Rows, int Vectors>
struct Tile {
  Vector<T> sums[Rows][Vectors];

  template <class Visit>
  KERNFIT_INLINE void for_each(const Visit& visit) {
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (int vector = 0; vector < Vectors; ++vector) visit(sums[row][vector], row, vector * lanes<T>);
    }
  }
};

// The product's first `Rows` rows. It moves the product on to the rows that follow.
template <Finish finish, int Rows, int Vectors, class T>
KERNFIT_INLINE void multiply_tile(Product<T>& product) {
  using V = Vector<T>;
  Tile<T, Rows, Vectors> tile;
  if (product.start.data != nullptr) {
    tile.for_each([&](V& sum, int row, int column) { sum = load(product.start.row(row) + column); });
    product.start.data = product.start.row(Rows);
  } else {
    tile.for_each([&](V& sum, int, int) { sum = T{0}; });
  }

  const T* a = product.a;
  const T* b = product.b.data;
  std::size_t left = product.terms;
  do {
    tile.for_each([&](V& sum, int row, int column) {
      sum = xsimd::fma(V(a[row * product.a_row_step]), V::load_unaligned(b + column), sum);
    });
    a += product.a_term_step;
    b += product.b.stride;
  } while (--left > 0);
  product.a += Rows * product.a_row_step;

  V dot(T{0});
  tile.for_each([&](V& sum, int, int column) {
    T* const out = product.out.data + column;
    if constexpr (finish == Finish::relu_dot) {
      dot = xsimd::fma(where_positive<T>(sum, sum), load(product.dot_weights + column),
                       column == 0 ? *product.dots : dot);
      sum = where_positive<T>(sum, V(T{1}));
    }
    if constexpr (finish == Finish::relu) sum = Math<V>::ramp(sum);
    if constexpr (finish == Finish::multiply) sum *= load(out);
    if constexpr (finish == Finish::gate_by_sign) sum = where_positive<T>(load(product.gate + column), sum);
    sum.store_aligned(out);
    if (column < (Vectors - 1) * lanes<T>) return;
    product.out.data += product.out.stride;
    if constexpr (finish == Finish::gate_by_sign) product.gate += product.out.stride;
    if constexpr (finish == Finish::relu_dot) *product.dots++ = dot;
  });
}

template <Finish finish, int Vectors, class T>
[[gnu::flatten, gnu::noinline]] void multiply_panel(const Product<T>& whole, std::size_t rows) {
  Product<T> product = whole;
  // A tile of under four rows has too few sums to hide their latency, so the last two tiles share their rows.
  constexpr int least_rows = 4;
  for (; rows >= tile_rows + least_rows || rows == tile_rows; rows -= tile_rows)
    multiply_tile<finish, tile_rows, Vectors>(product);
  if (rows > tile_rows) {
    multiply_tile<finish, least_rows, Vectors>(product);
    rows -= least_rows;
  }
  with_constant<tile_rows - 1>(static_cast<int>(rows),
                               [&](auto rest) { multiply_tile<finish, rest.value, Vectors>(product); });
}

// `columns` is a whole number of vectors, and at most a panel.
template <Finish finish = Finish::store, class T>
KERNFIT_INLINE void multiply(const Product<T>& product, std::size_t rows, int columns) {
  with_constant<tile_vectors>(columns / lanes<T>,
                              [&](auto vectors) { multiply_panel<finish, vectors.value>(product, rows); });
}

// A product of one row needs this many columns in flight to hide the latency of its additions.
template <class T>
constexpr int row_columns = 8 * lanes<T>;

template <class T>
[[gnu::flatten]] KERNFIT_INLINE void multiply_row(Product<T> product, int columns) {
  with_constant<row_columns<T> / lanes<T>>(
      columns / lanes<T>, [&](auto vectors) { multiply_tile<Finish::store, 1, vectors.value>(product); });
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
