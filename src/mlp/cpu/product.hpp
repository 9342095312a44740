// The register-tiled matrix product behind the forward pass, the backward pass and the gradient.
#pragma once

#include "mlp/cpu/kernels.hpp"
#include "mlp/cpu/simd.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// A tile's sums, a row of B and a broadcast of A fill the register file: 16 registers, or 32.
constexpr int tile_rows = 6;
constexpr int tile_vectors = Isa::KERNFIT_ISA == Isa::avx512 || Isa::KERNFIT_ISA == Isa::neon ? 4 : 2;

template <class T>
constexpr int panel_columns = tile_vectors * lanes<T>;

// What happens to the sums on their way out of the registers.
enum class Finish { store, relu, gate_by_sign, multiply };

// out = finish(start + A B) for one panel of columns. Terms are added in order, so a product cut into passes has the
// bits of the whole.
template <class T>
struct Product {
  // A's entries are broadcast one at a time, so it may be laid out either way.
  const T* a;
  std::size_t a_row_step;
  std::size_t a_term_step;
  RowBuffer<const T> b;
  std::size_t terms;
  // Null for zeros. A stride of 0 repeats the biases in each row.
  RowBuffer<const T> start;
  RowBuffer<T> out;
  Finish finish = Finish::store;
  // What `gate_by_sign` and `multiply` read. It has the stride of `out`.
  const T* other = nullptr;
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

template <int Rows, int Vectors, class T>
KERNFIT_INLINE void multiply_tile(const Product<T>& product, std::size_t first_row) {
  using V = Vector<T>;
  const V zero(T{0});
  Tile<T, Rows, Vectors> tile;
  if (const RowBuffer<const T> start = product.start; start.data != nullptr) {
    tile.for_each([&](V& sum, int row, int column) { sum = load(start.row(first_row + row) + column); });
  } else {
    tile.for_each([&](V& sum, int, int) { sum = zero; });
  }

  const std::size_t a_row_step = product.a_row_step;
  const T* a = product.a + first_row * a_row_step;
  const T* b = product.b.data;
  for (std::size_t left = product.terms; left > 0; --left, a += product.a_term_step, b += product.b.stride) {
    tile.for_each(
        [&](V& sum, int row, int column) { sum = xsimd::fma(V(a[row * a_row_step]), load(b + column), sum); });
  }

  const std::size_t stride = product.out.stride;
  T* const out = product.out.row(first_row);
  const T* const other = product.other;
  const auto store = [&](const auto& finish) {
    tile.for_each([&](V& sum, int row, int column) {
      finish(sum, (first_row + row) * stride + column).store_aligned(out + row * stride + column);
    });
  };
  switch (product.finish) {
    case Finish::store: store([](V sum, std::size_t) { return sum; }); break;
    case Finish::relu: store([](V sum, std::size_t) { return Math<V>::ramp(sum); }); break;
    case Finish::multiply: store([&](V sum, std::size_t at) { return sum * load(other + at); }); break;
    case Finish::gate_by_sign:
      store([&](V sum, std::size_t at) { return xsimd::select(load(other + at) > zero, sum, zero); });
      break;
  }
}

template <int Vectors, class T>
[[gnu::flatten, gnu::noinline]] void multiply_panel(const Product<T>& product, std::size_t rows) {
  std::size_t row = 0;
  for (; row + tile_rows <= rows; row += tile_rows) multiply_tile<tile_rows, Vectors>(product, row);
  with_constant<tile_rows - 1>(static_cast<int>(rows - row),
                               [&](auto rest) { multiply_tile<rest.value, Vectors>(product, row); });
}

// `columns` is a whole number of vectors, and at most a panel.
template <class T>
KERNFIT_INLINE void multiply(const Product<T>& product, std::size_t rows, int columns) {
  with_constant<tile_vectors>(columns / lanes<T>, [&](auto vectors) { multiply_panel<vectors.value>(product, rows); });
}

// A product of one row needs this many vectors in flight to hide the latency of its additions.
constexpr int row_vectors = 8;

template <class T>
[[gnu::flatten]] void multiply_row(const Product<T>& product, int columns) {
  with_constant<row_vectors>(columns / lanes<T>, [&](auto vectors) { multiply_tile<1, vectors.value>(product, 0); });
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
