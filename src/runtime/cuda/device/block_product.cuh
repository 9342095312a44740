// One block's tile of a product of matrices in global memory, pipelined through shared memory.
#pragma once

#include "runtime/cuda/device/warp_product.cuh"
#include "runtime/cuda/tile_shapes.hpp"

namespace kernfit::cuda {

// A row-major matrix that reads as zero beyond its edges. `columns` and `stride` are multiples of 16 bytes.
template <class T>
struct Matrix {
  const T* data;
  int rows;
  int columns;
  int stride;
};

// The part of one factor that a stage holds.
template <class T, int Indices, int TermCount, Terms Order>
struct StagedFactor {
  static constexpr bool along = Order == Terms::along_rows;
  static constexpr int rows = along ? Indices : TermCount;
  static constexpr int columns = along ? TermCount : Indices;
  static constexpr int stride = shared_stride(columns, sizeof(T));
  static constexpr int size = rows * stride;
  using View = Factor<T, stride, Order>;

  __device__ static void start_loading(T* stage, const Matrix<T>& matrix, int first_index, int first_term) {
    constexpr int per_copy = sizeof(Bytes16) / sizeof(T);
    constexpr int copies_per_row = columns / per_copy;
    constexpr int rows_at_once = product_threads / copies_per_row;
    constexpr int rounds = rows / rows_at_once;
    static_assert(rounds * rows_at_once == rows);
    const int row = thread_index() / copies_per_row;
    const int column = thread_index() % copies_per_row * per_copy;
    const int source_column = (along ? first_term : first_index) + column;

#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      const int source = (along ? first_index : first_term) + row + round * rows_at_once;
      const bool present = source < matrix.rows && source_column < matrix.columns;
      const u64 offset = present ? static_cast<u64>(source) * matrix.stride + source_column : 0;
      start_copy(stage + (row + round * rows_at_once) * stride + column, matrix.data + offset, present);
    }
  }
};

// Which tile, and which of the product's terms. `first_term`, and `end_term` unless it is the last, are multiples of
// 128, so that no stage crosses them.
struct TilePlace {
  int row;
  int column;
  int first_term;
  int end_term;
};

template <class Real, class T, TileSize Size, Terms LeftOrder, Terms RightOrder>
class BlockProduct {
  static constexpr int rows = tile_shape(Size, sizeof(Real)).rows;
  static constexpr int columns = tile_shape(Size, sizeof(Real)).columns;
  static constexpr int warps_down = tile_shape(Size, sizeof(Real)).warps_down;
  static constexpr int warps_across = tile_shape(Size, sizeof(Real)).warps_across;
  static constexpr int warps_deep = product_threads / warp_size / (warps_down * warps_across);
  static constexpr int stage_terms = tile_shape(Size, sizeof(Real)).stage_bytes / sizeof(T);
  static constexpr int stages = 3;
  // The smaller tiles mostly wait for memory, so they keep every stage on its way, at the cost of a second barrier.
  static constexpr int ahead = Size == TileSize::small || Size == TileSize::tiny ? stages : stages - 1;
  static constexpr int sums_stride = columns + 8;

  using Left = StagedFactor<T, rows, stage_terms, LeftOrder>;
  using Right = StagedFactor<T, columns, stage_terms, RightOrder>;
  using Sums = WarpSums<Real, rows / warps_down / square, columns / warps_across / square>;
  static_assert(stages * (Left::size + Right::size) * sizeof(T) <= product_shared_bytes);
  static_assert(warps_deep * rows * sums_stride * sizeof(Real) <= product_shared_bytes);

 public:
  // Calls `finish(row, column, quad)` for the tile's sums, four neighbours at a time, even beyond the matrices' edges.
  // Ends with a barrier, so the block may then read what `finish` wrote.
  template <class Finish>
  __device__ static void run(const Matrix<T>& left, const Matrix<T>& right, TilePlace place, const Finish& finish) {
    Sums sums = multiply(left, right, place);
    // Passing through shared memory joins the warps' terms, and gives `finish` whole rows to write.
    Real* const tile = shared_memory<Real>();
    sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
      store_as(tile + (warp_depth() * rows + warp_row() + row) * sums_stride + warp_column() + column, pair);
    });
    __syncthreads();
#pragma unroll 2
    for (int at = 4 * thread_index(); at < rows * columns; at += 4 * product_threads) {
      const Real* const first = tile + at / columns * sums_stride + at % columns;
      Quad<Real> quad = load_as<Real, 4>(first);
      for (int depth = 1; depth < warps_deep; ++depth) quad += load_as<Real, 4>(first + depth * rows * sums_stride);
      finish(place.row + at / columns, place.column + at % columns, quad);
    }
    __syncthreads();
  }

 private:
  __device__ static int warp_row() { return warp_index() % warps_down * (rows / warps_down); }
  __device__ static int warp_column() { return warp_index() / warps_down % warps_across * (columns / warps_across); }
  __device__ static int warp_depth() { return warp_index() / (warps_down * warps_across); }
  __device__ static T* stage(int number) { return shared_memory<T>() + number % stages * (Left::size + Right::size); }

  __device__ static Sums multiply(const Matrix<T>& left, const Matrix<T>& right, TilePlace place) {
    constexpr int warp_terms = stage_terms / warps_deep;
    const int count = divide_up(place.end_term - place.first_term, stage_terms);
    const auto start_loading = [&](int number) {
      if (number < count) {
        const int term = place.first_term + number * stage_terms;
        Left::start_loading(stage(number), left, place.row, term);
        Right::start_loading(stage(number) + Left::size, right, place.column, term);
      }
      end_copy_group();
    };

    Sums sums;
#pragma unroll 1
    for (int number = -ahead; number < count; ++number) {
      if (number >= 0) await_copies<ahead - 1>();
      if (ahead < stages) start_loading(number + ahead);
      if (number >= 0) {
        const int term = warp_depth() * warp_terms;
        sums.template add_product<warp_terms>(
            typename Left::View{stage(number)}.from(warp_row(), term),
            typename Right::View{stage(number) + Left::size}.from(warp_column(), term));
      }
      if (ahead < stages) continue;
      if (number >= 0 && number + ahead < count) __syncthreads();
      start_loading(number + ahead);
    }
    __syncthreads();
    return sums;
  }
};

}  // namespace kernfit::cuda
