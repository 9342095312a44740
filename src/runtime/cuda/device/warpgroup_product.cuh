// A warpgroup's product of matrices in planes, with sums in f32.
#pragma once

#include "runtime/cuda/device/planes.cuh"
#include "runtime/cuda/device/warp_product.cuh"
#include "runtime/cuda/device/warpgroup.cuh"

namespace kernfit::cuda {

// A factor in shared memory, made of blocks of 8 × 8 numbers that each lie row by row in 128 bytes. Along a row the
// blocks follow one another. Either way through it is as fast as the other. The launch must have no clusters, whose
// addresses have more bits than fit.
template <Terms Order, int Planes>
class BlockedFactor {
  static constexpr u32 block_bytes = 128;

 public:
  // It starts `offset` bytes into the matrix. `pitch` is the bytes from a block to the one below.
  __device__ BlockedFactor(const void* matrix, u32 offset, u32 pitch, u32 plane_bytes)
      : start_(shared_address(matrix) / 16),
        term_stride_((Order == Terms::along_rows ? block_bytes : pitch) / 16),
        index_stride_((Order == Terms::along_rows ? pitch : block_bytes) / 16),
        plane_stride_(plane_bytes / 16) {
    // Or the compiler would work out every descriptor of a kernel ahead of its loops, and spill them.
    asm volatile("" : "+r"(start_));
    start_ += offset / 16;
  }

  // Of a square of terms.
  __device__ u64 descriptor(int plane, int term) const {
    return u64{index_stride_} << 32 | ((term_stride_ << 16) + start_ + plane * plane_stride_ + term / 8 * term_stride_);
  }

 private:
  u32 start_;
  u32 term_stride_;
  u32 index_stride_;
  u32 plane_stride_;
};

// An instruction must name each of its registers.
#define KERNFIT_NAMES_8 "%0, %1, %2, %3"
#define KERNFIT_NAMES_16 KERNFIT_NAMES_8 ", %4, %5, %6, %7"
#define KERNFIT_NAMES_32 KERNFIT_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KERNFIT_NAMES_48 KERNFIT_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KERNFIT_NAMES_64 KERNFIT_NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KERNFIT_NAMES_96 \
  KERNFIT_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define KERNFIT_NAMES_128 \
  KERNFIT_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define KERNFIT_SUMS_8(at) "+f"(sums[(at)]), "+f"(sums[(at) + 1]), "+f"(sums[(at) + 2]), "+f"(sums[(at) + 3])
#define KERNFIT_SUMS_16(at) KERNFIT_SUMS_8(at), KERNFIT_SUMS_8((at) + 4)
#define KERNFIT_SUMS_32(at) KERNFIT_SUMS_16(at), KERNFIT_SUMS_16((at) + 8)
#define KERNFIT_SUMS_48(at) KERNFIT_SUMS_32(at), KERNFIT_SUMS_16((at) + 16)
#define KERNFIT_SUMS_64(at) KERNFIT_SUMS_32(at), KERNFIT_SUMS_32((at) + 16)
#define KERNFIT_SUMS_96(at) KERNFIT_SUMS_64(at), KERNFIT_SUMS_32((at) + 32)
#define KERNFIT_SUMS_128(at) KERNFIT_SUMS_64(at), KERNFIT_SUMS_64((at) + 32)
#define KERNFIT_PRODUCT_OF(types, columns, operands)                                                      \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." types " {" KERNFIT_NAMES_##columns \
               "}, " operands ";"                                                                         \
               : KERNFIT_SUMS_##columns(0)                                                                \
               : "l"(left), "l"(right), "n"(int{Adds}), "n"(int{Left == Terms::down_columns}),            \
                 "n"(int{Right == Terms::down_columns}))
#define KERNFIT_PRODUCT(columns, operands)                                                        \
  if constexpr (Columns == (columns) && IsHalf) KERNFIT_PRODUCT_OF("f16.f16", columns, operands); \
  if constexpr (Columns == (columns) && !IsHalf) KERNFIT_PRODUCT_OF("bf16.bf16", columns, operands);

// One instruction, for a square of terms.
template <int Columns, bool Adds, bool IsHalf, Terms Left, Terms Right>
__device__ __forceinline__ void start_square(float* sums, u64 left, u64 right) {
  static_assert(Columns == 8 || Columns == 48 || (Columns <= 128 && (Columns == 16 || Columns % 32 == 0)));
  KERNFIT_PRODUCT(8, "%4, %5, %6, 1, 1, %7, %8")
  KERNFIT_PRODUCT(16, "%8, %9, %10, 1, 1, %11, %12")
  KERNFIT_PRODUCT(32, "%16, %17, %18, 1, 1, %19, %20")
  KERNFIT_PRODUCT(48, "%24, %25, %26, 1, 1, %27, %28")
  KERNFIT_PRODUCT(64, "%32, %33, %34, 1, 1, %35, %36")
  KERNFIT_PRODUCT(96, "%48, %49, %50, 1, 1, %51, %52")
  KERNFIT_PRODUCT(128, "%64, %65, %66, 1, 1, %67, %68")
}

// Starts to add a product to 64 × Columns sums, or unless it `Adds`, to replace them. Each warp has 16 rows. For each 8
// columns a lane has a pair in `lane_row()`, and then a pair 8 rows below. A factor that is too small gives nonsense
// only in the sums past its end.
//
// If either factor has several planes, both are bf16. Two planes are multiplied only if their numbers add up to less
// than `Depth`, since the rest is lost in f32, and the smallest products go first.
template <int Columns, int TermCount, bool Adds = true, int Depth = 3, Terms Left, Terms Right, int LeftPlanes,
          int RightPlanes>
__device__ __forceinline__ void start_product(float* sums, BlockedFactor<Left, LeftPlanes> left,
                                              BlockedFactor<Right, RightPlanes> right) {
  constexpr int deepest = lesser(Depth - 1, LeftPlanes + RightPlanes - 2);
  constexpr bool is_half = LeftPlanes * RightPlanes == 1;
  bool is_first = !Adds;
#pragma unroll
  for (int depth = deepest; depth >= 0; --depth) {
#pragma unroll
    for (int plane = 0; plane < LeftPlanes; ++plane) {
      if (plane > depth || depth - plane >= RightPlanes) continue;
#pragma unroll
      for (int term = 0; term < TermCount; term += square, is_first = false) {
        const u64 a = left.descriptor(plane, term);
        const u64 b = right.descriptor(depth - plane, term);
        is_first ? start_square<Columns, false, is_half, Left, Right>(sums, a, b)
                 : start_square<Columns, true, is_half, Left, Right>(sums, a, b);
      }
    }
  }
}

// The compiler cannot move any use of the sums across this.
template <int Count>
__device__ __forceinline__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (int at = 0; at < Count; ++at) asm volatile("" : "+f"(sums[at]) : : "memory");
}

// Runs the products that `start()` starts, which write these sums.
template <int Count, class Start>
__device__ __forceinline__ void run_products(float (&sums)[Count], const Start& start) {
  begin_products();
  start();
  commit_products();
  await_product_groups<0>();
  pin(sums);
}

// Each eight lanes give the addresses of one 8 × 8 matrix's columns, which `load_matrices<4, true>` reads back.
__device__ __forceinline__ void store_transposed(u32 column, const Quad<u32>& parts) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(column), "r"(parts[0]), "r"(parts[1]), "r"(parts[2]), "r"(parts[3])
               : "memory");
}

}  // namespace kernfit::cuda
