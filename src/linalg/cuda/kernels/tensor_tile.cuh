// A wrapping integer product on the tensor cores, with the inputs cut into digits in registers. Each element of a tall
// a is read once and nothing but c is written, so thin products run at the speed of memory. From sm_80 on.
//
// A warp takes 16 rows. Four lanes share a line, and each holds four neighbouring steps of every 16, as `mma` wants
// them. The block's warps load b in the same way, and pass its digits to one another in shared memory.
#pragma once

#include "linalg/cuda/kernels/digits.cuh"
#include "linalg/cuda/kernels/tiled.cuh"

namespace kernfit::linalg::gpu {

// Adds 16 × 32 signed bytes times 32 × 8. A lane's sums are two neighbouring columns of an upper and a lower row.
__device__ __forceinline__ void multiply_strip(int (&sums)[4], const cuda::Quad<u32>& a, u32 b_first, u32 b_second) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_first), "r"(b_second));
}

template <class Shape>
class TensorTile {
 public:
  __device__ explicit TensorTile(const TiledArguments& arguments)
      : arguments_(arguments), place_(arguments, Shape::down * Shape::rows, 8 * strips) {}

  __device__ void run() const {
    __shared__ Words b_digits[strips][Shape::b_digits][cuda::warp_size];
    cuda::await_earlier_kernels();
    Sums sums = {};
    for (Index first = 0; first < place_.depth; first += Shape::depth) {
      const auto load_row = [&](int lower) {
        return load<typename Shape::A, Shape::a_is_along>(arguments_.a, lesser(own_row(lower), arguments_.rows - 1),
                                                          first);
      };
      const Line rows[] = {load_row(0), load_row(1)};
      if (cuda::warp_index() < strips) share_strip(first, b_digits[cuda::warp_index()]);
      RowDigits a_digits;
#pragma unroll
      for (int at = 0; at < 2 * quads; ++at) a_digits[at / 2][at % 2] = DigitWords<Bits>(rows[at % 2][at / 2]);
      __syncthreads();
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        if (strip % 2 == 0 && !is_needed(strip)) break;
        add_strip(a_digits, b_digits[strip], strip, sums);
      }
      if (first + Shape::depth < place_.depth) __syncthreads();
    }
    store(sums);
  }

 private:
  using Bits = typename Shape::Sum;
  // Of 8 columns each. A pair of strips is interleaved, so that a lane's sums are four neighbouring columns.
  static constexpr int strips = Shape::columns / 2;
  static constexpr int quads = Shape::depth / 16;
  static constexpr int levels = lesser<int>(Shape::a_digits + Shape::b_digits - 1, sizeof(typename Shape::C));
  using Line = cuda::Pack<cuda::Quad<Bits>, quads>;
  using Words = cuda::Pack<u32, quads>;
  using RowDigits = DigitWords<Bits>[quads][2];
  using StripDigits = Words[Shape::b_digits][cuda::warp_size];
  using Sums = Bits[2][Shape::columns];

  __device__ static int own_line() { return cuda::lane_index() / 4; }
  __device__ static int own_quad() { return cuda::lane_index() % 4; }
  __device__ Index own_row(int lower) const { return place_.row + cuda::warp_index() * 16 + lower * 8 + own_line(); }

  // Whether this warp has any element of c in the pair that begins with `strip`.
  __device__ bool is_needed(int strip) const {
    return place_.row + cuda::warp_index() * 16 < arguments_.rows && place_.column + 8 * strip < arguments_.columns;
  }

  // Zero beyond the depth. With `HasQuads`, the steps lie in whole, aligned fours.
  template <class Element, bool HasQuads>
  __device__ Line load(const Strided& array, Index line, Index first) const {
    const Element* const start = element<Element>(array, line, first + 4 * own_quad(), place_.batch);
    const int steps = remaining(place_.depth, first, Shape::depth) - 4 * own_quad();
    Line values;
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      if constexpr (HasQuads) {
        cuda::Quad<Element> four = {};
        if (16 * quad < steps) four = *reinterpret_cast<const cuda::Quad<Element>*>(start + 16 * quad);
#pragma unroll
        for (int at = 0; at < 4; ++at) values[quad][at] = static_cast<Bits>(four[at]);
      } else {
#pragma unroll
        for (int at = 0; at < 4; ++at)
          values[quad][at] = 16 * quad + at < steps ? static_cast<Bits>(start[(16 * quad + at) * array.step]) : 0;
      }
    }
    return values;
  }

  __device__ void share_strip(Index first, StripDigits& shared) const {
    const int strip = cuda::warp_index();
    const Index column = place_.column + strip / 2 * 16 + own_line() / 2 * 4 + strip % 2 * 2 + own_line() % 2;
    const Line values =
        load<typename Shape::B, Shape::b_is_along>(arguments_.b, lesser(column, arguments_.columns - 1), first);
#pragma unroll
    for (int digit = 0; digit < Shape::b_digits; ++digit) {
      Words words;
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) words[quad] = DigitWords<Bits>(values[quad]).words[digit];
      shared[digit][cuda::lane_index()] = words;
    }
  }

  __device__ static void add_strip(const RowDigits& a, const StripDigits& shared, int strip, Sums& sums) {
    Words b[Shape::b_digits];
#pragma unroll
    for (int digit = 0; digit < Shape::b_digits; ++digit) b[digit] = shared[digit][cuda::lane_index()];
#pragma unroll
    for (int level = 0; level < levels; ++level) {
      int parts[4] = {};
#pragma unroll
      for (int digit = greater(level + 1 - Shape::b_digits, 0); digit < lesser(level + 1, Shape::a_digits); ++digit) {
#pragma unroll
        for (int quad = 0; quad < quads; quad += 2) {
          multiply_strip(parts,
                         {{a[quad][0].words[digit], a[quad][1].words[digit], a[quad + 1][0].words[digit],
                           a[quad + 1][1].words[digit]}},
                         b[level - digit][quad], b[level - digit][quad + 1]);
        }
      }
#pragma unroll
      for (int at = 0; at < 4; ++at) sums[at / 2][2 * strip + at % 2] += static_cast<Bits>(parts[at]) << 8 * level;
    }
  }

  __device__ void store(const Sums& sums) const {
    const PlainRing<Bits> ring(arguments_.modulus);
    const Strided& c = arguments_.c;
    const int columns = remaining(arguments_.columns, place_.column, 8 * strips) - 4 * own_quad();
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      if (own_row(lower) >= arguments_.rows) return;
      auto* const target = element<typename Shape::C>(c, own_row(lower), place_.column + 4 * own_quad(), place_.batch);
#pragma unroll
      for (int own = 0; own < Shape::columns; own += 4)
        put<4>(ring, sums[lower] + own, target + 4 * own * c.step, c.step, columns - 4 * own);
    }
  }

  const TiledArguments& arguments_;
  TilePlace place_;
};

}  // namespace kernfit::linalg::gpu
