// A few rows of an fp16 matrix in one warp's registers. A product's sums lie in the same lanes as the left factor of
// the next one, so a chain of products needs no trip through memory.
#pragma once

#include "runtime/cuda/device/warp_product.cuh"

namespace kernfit::cuda {

template <int Down, int Columns>
class Strip {
 public:
  static constexpr int across = divide_up(Columns, square);

  // This lane's two numbers in an 8 × 8 part, as `WarpSums::pair` counts them.
  __device__ u32& pair(int down, int part) { return squares_[down / 2][part / 2][down % 2 + part % 2 * 2]; }
  __device__ u32 pair(int down, int part) const { return squares_[down / 2][part / 2][down % 2 + part % 2 * 2]; }

  // As the left factor. The arguments must be known when compiling.
  template <bool>
  __device__ Quad<u32> fragment(int row, int term) const {
    return squares_[row / square][term / square];
  }

  // From column `left` on of a matrix in shared memory.
  template <int Stride>
  __device__ __forceinline__ void load(const Half* corner, int left = 0) {
    const Factor<Half, Stride, Terms::along_rows> stored{corner};
    for_each_square(
        [&](int i, int j) { squares_[i][j] = stored.template fragment<true>(i * square, left + j * square); });
  }

  template <int Stride>
  __device__ __forceinline__ void store(Half* corner, int left = 0) const {
    const u32 own = shared_address(corner) + 2 * (lane_index() % 16 * Stride + lane_index() / 16 * 8);
    for_each_square([&](int i, int j) {
      const int start = i * square * Stride + left + j * square;
      const Quad<u32>& parts = squares_[i][j];
      if constexpr (KERNFIT_CAPABILITY >= 90) {
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(own + 2 * start), "r"(parts[0]), "r"(parts[1]), "r"(parts[2]), "r"(parts[3])
                     : "memory");
      } else {
#pragma unroll
        for (int part = 0; part < 4; ++part) {
          *reinterpret_cast<u32*>(corner + start + (lane_row() + part % 2 * 8) * Stride + lane_column() +
                                  part / 2 * 8) = parts[part];
        }
      }
    });
  }

  // Puts `part` in place, from square `first` across.
  template <int Count>
  __device__ __forceinline__ void insert(int first, const Strip<Down, Count>& part) {
    part.for_each_square(
        [&](int i, int j) { squares_[i][first + j] = part.template fragment<true>(i * square, j * square); });
  }

  template <class Visit>
  __device__ __forceinline__ static void for_each_square(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < Down; ++i) {
#pragma unroll
      for (int j = 0; j < across; ++j) visit(i, j);
    }
  }

  // Fills the column just past the last with the fp16 number `bits`, if the last square has room for it.
  __device__ __forceinline__ void fill_spare_column(u32 bits) {
    if constexpr (Columns % square != 0) {
      constexpr int shift = Columns % 2 * 16;
      const u32 mask = lane_column() == Columns % 8 / 2 * 2 ? 0xFFFFU << shift : 0;
#pragma unroll
      for (int i = 0; i < 2 * Down; ++i) pair(i, Columns / 8) = (pair(i, Columns / 8) & ~mask) | (bits << shift & mask);
    }
  }

  // Makes the assembler work the numbers out here. It would otherwise put that off until their first use, and hold all
  // that they are made from in registers, or spill it. `never` must be false, in a way that it cannot know.
  __device__ __forceinline__ void pin(bool never) const {
    u32 all = 0;
    for_each_square(
        [&](int i, int j) { all ^= squares_[i][j][0] ^ squares_[i][j][1] ^ squares_[i][j][2] ^ squares_[i][j][3]; });
    if (never && all == 1) __trap();
  }

  // sums += this × the columns of `right` from `left` on.
  template <int Across, class Right>
  __device__ __forceinline__ void multiply_into(WarpSums<float, Down, Across>& sums, const Right& right,
                                                int left) const {
#pragma unroll
    for (int term = 0; term < Columns; term += square) sums.add_square_of_terms(*this, right, term, left);
  }

 private:
  Quad<u32> squares_[Down][across] = {};
};

}  // namespace kernfit::cuda
