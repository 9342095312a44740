// Wrapping integer products on the tensor cores, with the inputs cut into digits in registers. Each element of a tall a
// is read once and nothing but c is written, so thin products run near the speed of memory. From sm_80 on.
//
// A warp takes 16 rows of a at a time, and b in strips of 8 columns. Four lanes share a line of either, and each holds
// four neighbouring steps of every 16, as `mma` wants them. The digits of b go through shared memory.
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
      : arguments_(arguments),
        place_(arguments),
        rows_(remaining(arguments.rows, place_.row, arguments.tile_rows)),
        columns_(remaining(arguments.columns, place_.column, arguments.tile_columns)) {}

  // For any depth. The sums stay in registers while both inputs pass by.
  __device__ void run_deep() const {
    static_assert(strips <= warps);
    __shared__ StripDigits b_digits[strips];
    const int first_row = 16 * cuda::warp_index();
    cuda::await_earlier_kernels();
    Sums sums[strips] = {};
    for (Index first = 0; first < place_.depth; first += chunk) {
      const Rows rows = load_rows(first_row, first);
      if (cuda::warp_index() < strips) share_strip(cuda::warp_index(), first, b_digits[cuda::warp_index()]);
      const RowDigits a_digits = digits_of(rows);
      __syncthreads();
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        if (strip % 2 == 0 && (first_row >= rows_ || 8 * strip >= columns_)) break;
        add_strip(a_digits, b_digits[strip], sums[strip]);
      }
      if (first + chunk < place_.depth) __syncthreads();
    }
    const Target targets[] = {target_of(first_row), target_of(first_row + 8)};
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) store(sums[strip], targets, strip);
  }

  // For a depth of up to `Shape::depth`. b stays in shared memory while many rows pass by, so no warp waits for
  // another, and the loads of some overlap the products of the others.
  __device__ void run_shallow() const {
    constexpr int chunks = Shape::depth / chunk;
    __shared__ StripDigits b_digits[strips][chunks];
    cuda::await_earlier_kernels();
    for (int strip = cuda::warp_index(); 8 * strip < columns_; strip += warps) {
#pragma unroll
      for (int part = 0; part < chunks; ++part) share_strip(strip, part * chunk, b_digits[strip][part]);
    }
    __syncthreads();
    for (int row = 16 * cuda::warp_index(); row < rows_; row += 16 * warps) {
      RowDigits a_digits[chunks];
#pragma unroll
      for (int part = 0; part < chunks; ++part) a_digits[part] = digits_of(load_rows(row, part * chunk));
      const Target targets[] = {target_of(row), target_of(row + 8)};
#pragma unroll 1
      for (int strip = 0; 8 * strip < columns_; ++strip) {
        Sums sums = {};
#pragma unroll
        for (int part = 0; part < chunks; ++part) add_strip(a_digits[part], b_digits[strip][part], sums);
        store(sums, targets, strip);
      }
    }
  }

 private:
  using Bits = typename Shape::Sum;
  using C = typename Shape::C;
  static constexpr int warps = block_threads / cuda::warp_size;
  static constexpr int strips = Shape::columns / 2;
  // The steps that are multiplied at a time.
  static constexpr int chunk = lesser<int>(Shape::depth, 256 / sizeof(Bits));
  static constexpr int quads = chunk / 16;
  static constexpr int levels = lesser<int>(Shape::a_digits + Shape::b_digits - 1, sizeof(C));
  using Line = cuda::Pack<cuda::Quad<Bits>, quads>;
  using Rows = cuda::Pair<Line>;
  using Words = cuda::Pack<u32, quads>;
  using RowDigits = cuda::Pair<cuda::Pack<DigitWords<Bits>, quads>>;
  using StripDigits = Words[Shape::b_digits][cuda::warp_size];
  using Sums = Bits[4];

  // A lane's place in a row of c.
  struct Target {
    C* first;
    // From there on, or none for a row past the last.
    int columns;
    bool takes_pairs;
  };

  __device__ static int own_line() { return cuda::lane_index() / 4; }
  __device__ static int own_quad() { return cuda::lane_index() % 4; }

  // Zero beyond the depth. With `HasQuads`, the steps lie in whole, aligned fours.
  template <class Element, bool HasQuads>
  __device__ Line load(const Strided& array, Index line, Index first) const {
    const Element* const start = element<Element>(array, line, first + 4 * own_quad(), place_.batch);
    const int steps = remaining(place_.depth, first, chunk) - 4 * own_quad();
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

  // Lines past the last repeat it, here and in `share_strip`, and their sums are not stored.
  __device__ Rows load_rows(int first_row, Index first) const {
    const auto load_row = [&](int row) {
      return load<typename Shape::A, Shape::a_is_along>(arguments_.a, place_.row + lesser(row, rows_ - 1), first);
    };
    return {{load_row(first_row + own_line()), load_row(first_row + 8 + own_line())}};
  }

  __device__ static RowDigits digits_of(const Rows& rows) {
    RowDigits digits;
#pragma unroll
    for (int at = 0; at < 2 * quads; ++at) digits[at % 2][at / 2] = DigitWords<Bits>(rows[at % 2][at / 2]);
    return digits;
  }

  __device__ void share_strip(int strip, Index first, StripDigits& shared) const {
    const Index column = place_.column + lesser(8 * strip + own_line(), columns_ - 1);
    const Line values = load<typename Shape::B, Shape::b_is_along>(arguments_.b, column, first);
#pragma unroll
    for (int digit = 0; digit < Shape::b_digits; ++digit) {
      Words words;
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) words[quad] = DigitWords<Bits>(values[quad]).words[digit];
      shared[digit][cuda::lane_index()] = words;
    }
  }

  __device__ static void add_strip(const RowDigits& a, const StripDigits& shared, Sums& sums) {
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
          const auto word = [&](int lower, int later) { return a[lower][quad + later].words[digit]; };
          multiply_strip(parts, {{word(0, 0), word(1, 0), word(0, 1), word(1, 1)}}, b[level - digit][quad],
                         b[level - digit][quad + 1]);
        }
      }
#pragma unroll
      for (int at = 0; at < 4; ++at) sums[at] += static_cast<Bits>(parts[at]) << 8 * level;
    }
  }

  __device__ Target target_of(int first_row) const {
    const int row = first_row + own_line();
    C* const first = element<C>(arguments_.c, place_.row + row, place_.column + 2 * own_quad(), place_.batch);
    return {first, row < rows_ ? columns_ - 2 * own_quad() : 0, lies_together<2>(first, arguments_.c.step)};
  }

  __device__ void store(const Sums& sums, const Target (&targets)[2], int strip) const {
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const auto [first, columns, takes_pairs] = targets[lower];
      if (takes_pairs && 8 * strip + 1 < columns) {
        put_together<2>(sums + 2 * lower, first + 8 * strip);
      } else {
        put_apart<2>(PlainRing<Bits>(arguments_.modulus), sums + 2 * lower, first + 8 * strip * arguments_.c.step,
                     arguments_.c.step, columns - 8 * strip, false);
      }
    }
  }

  const TiledArguments& arguments_;
  TilePlace place_;
  // Of this tile.
  int rows_;
  int columns_;
};

}  // namespace kernfit::linalg::gpu
