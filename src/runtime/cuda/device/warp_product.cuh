// One warp's product of matrices in shared memory: on tensor cores for fp16, with fused multiply-adds otherwise.
// Both leave the sums in the same lanes, so the code around a product does not depend on the precision.
#pragma once

#include "runtime/cuda/device/async_copy.cuh"
#include "runtime/cuda/device/threads.cuh"
#include "runtime/cuda/tile_shapes.hpp"

namespace kernfit::cuda {

// Products are built from squares of this side.
constexpr int square = 16;

// Of each 8 × 8 part of a square, a lane holds two neighbours in one row.
__device__ __forceinline__ int lane_row() { return lane_index() / 4; }
__device__ __forceinline__ int lane_column() { return lane_index() % 4 * 2; }

// Whether a factor's terms (the index that the product sums over) run along its stored rows or down its columns.
enum class Terms { along_rows, down_columns };

// Each eight lanes give the addresses of one 8 × 8 matrix's rows.
template <int Count, bool Transposes>
__device__ __forceinline__ Quad<u32> load_matrices(u32 row) {
  Quad<u32> parts{};
  if constexpr (Count == 2 && Transposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(parts[0]), "=r"(parts[1])
                 : "r"(row)
                 : "memory");
  } else if constexpr (Count == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(parts[0]), "=r"(parts[1])
                 : "r"(row)
                 : "memory");
  } else if constexpr (Transposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(row)
                 : "memory");
  }
  return parts;
}

// A right factor with no more than 8 columns or terms needs only half of each square, and reads the rest as zeros.
enum class Extent { whole, few_columns, few_terms };

// A factor of a product. `index` is the row of the result for the left factor, and its column for the right one.
template <class T, int Stride, Terms Order, Extent Size = Extent::whole>
struct Factor {
  using Number = T;
  static constexpr Extent extent = Size;
  static constexpr u32 number_bytes = sizeof(T);
  const T* corner;

  __device__ static int offset(int index, int term) {
    return Order == Terms::along_rows ? index * Stride + term : term * Stride + index;
  }
  __device__ const T* address(int index, int term) const { return corner + offset(index, term); }
  __device__ Factor from(int index, int term = 0) const { return {address(index, term)}; }

  // Four 8 × 8 matrices of a square, in the order that `mma` wants them for the left factor, or for the right.
  template <bool IsLeft>
  __device__ Quad<u32> fragment(int index, int term) const {
    const int low_bit = lane_index() / 8 % 2 * 8;
    const int high_bit = lane_index() / 16 * 8;
    // Kept apart from the lane's own offset, the square's becomes a constant in the instruction.
    const bool is_index_first = IsLeft || Size == Extent::few_terms;
    const int own =
        offset(is_index_first ? low_bit : high_bit, is_index_first ? high_bit : low_bit) + lane_index() % 8 * Stride;
    const u32 row = shared_address(corner) + number_bytes * own + number_bytes * offset(index, term);
    if constexpr (Size == Extent::whole) {
      return load_matrices<4, Order == Terms::down_columns>(row);
    } else {
      const Quad<u32> two = load_matrices<2, Order == Terms::down_columns>(row);
      return Size == Extent::few_columns ? two : Quad<u32>{two[0], 0, two[1], 0};
    }
  }

  __device__ Quad<T> four_terms(int index, int term) const {
    if constexpr (Order == Terms::along_rows) {
      return load_as<T, 4>(address(index, term));
    } else {
      return {*address(index, term), *address(index, term + 1), *address(index, term + 2), *address(index, term + 3)};
    }
  }
};

// As the left factor, it sums the right one's columns.
template <class T>
struct Ones {
  template <bool>
  __device__ Quad<u32> fragment(int, int) const {
    constexpr u32 two_ones = half_one * 0x10001U;
    return {two_ones, two_ones, two_ones, two_ones};
  }
  __device__ Quad<T> four_terms(int, int) const { return {1, 1, 1, 1}; }
};

// Of each square's 16 terms, only the first 8 count unless it `HasAll`.
template <bool HasAll>
__device__ __forceinline__ void mma(Pair<float>& upper, Pair<float>& lower, const Quad<u32>& a, u32 b_low, u32 b_high) {
  if constexpr (KERNFIT_CAPABILITY >= 80 && HasAll) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
  } else {
#pragma unroll
    for (int half = 0; half < (HasAll ? 2 : 1); ++half) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
          : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(half == 0 ? b_low : b_high));
    }
  }
}

// Down × Across squares of sums.
template <class Real, int Down, int Across>
class WarpSums {
 public:
  static constexpr int squares_down = Down;
  static constexpr int squares_across = Across;

  // Calls `visit(row, column, pair)` for this lane's pairs.
  template <class Visit>
  __device__ __forceinline__ void for_each_pair(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < 2 * Down; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * Across; ++j) visit(8 * i + lane_row(), 8 * j + lane_column(), pairs_[i][j]);
    }
  }

  // The factors must hold zeros from TermCount up to a whole square.
  template <int TermCount, class Left, class Right>
  __device__ __forceinline__ void add_product(const Left& left, const Right& right) {
    if constexpr (is_half<typename Right::Number>) {
#pragma unroll 16
      for (int term = 0; term < TermCount; term += square) add_square_of_terms(left, right, term);
    } else {
#pragma unroll 2
      for (int term = 0; term < TermCount; term += 4) add_four_terms(left, right, term);
    }
  }

  // This lane's pair in the 8 × 8 part that is `down` parts from the top and `across` from the left.
  __device__ Pair<Real>& pair(int down, int across) { return pairs_[down][across]; }

  // For fp16.
  template <class Left, class Right>
  __device__ __forceinline__ void add_square_of_terms(const Left& left, const Right& right, int term,
                                                      int first_column = 0) {
    Quad<u32> rights[Across];
#pragma unroll
    for (int j = 0; j < Across; ++j) rights[j] = right.template fragment<false>(first_column + j * square, term);
#pragma unroll
    for (int i = 0; i < Down; ++i) {
      const Quad<u32> a = left.template fragment<true>(i * square, term);
#pragma unroll
      for (int j = 0; j < 2 * Across; ++j) {
        mma<Right::extent != Extent::few_terms>(pairs_[2 * i][j], pairs_[2 * i + 1][j], a, rights[j / 2][j % 2 * 2],
                                                rights[j / 2][j % 2 * 2 + 1]);
      }
    }
  }

 private:
  template <class Left, class Right>
  __device__ __forceinline__ void add_four_terms(const Left& left, const Right& right, int term) {
    Quad<Real> lefts[2 * Down];
#pragma unroll
    for (int i = 0; i < 2 * Down; ++i) lefts[i] = left.four_terms(8 * i + lane_row(), term);
#pragma unroll
    for (int j = 0; j < 4 * Across; ++j) {
      const Quad<Real> b = right.four_terms(j / 2 * 8 + lane_column() + j % 2, term);
#pragma unroll
      for (int i = 0; i < 2 * Down; ++i) {
#pragma unroll
        for (int k = 0; k < 4; ++k) pairs_[i][j / 2][j % 2] += lefts[i][k] * b[k];
      }
    }
  }

  Pair<Real> pairs_[2 * Down][2 * Across] = {};
};

}  // namespace kernfit::cuda
