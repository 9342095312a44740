// Cutting an input into planes of signed bytes for the tensor cores: its digits, or its residues.
#pragma once

#include "linalg/cuda/kernels/checksum.cuh"
#include "linalg/cuda/kernels/digits.cuh"
#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

// A thread's share of the representatives in one tile of an input. The tiles are counted along the depth first.
template <class Shape>
struct InputTile {
  using Bits = typename Shape::Sum;
  using Loading = Share<split_lines, split_steps, Shape::a_is_along>;

  Index first_line;
  Index first_step;
  Bits values[Loading::per_thread];

  template <class Arguments, class Number>
  __device__ InputTile(const Arguments& arguments, Number tile, Index batch) {
    const auto tiles_deep = static_cast<Number>(divide_up<Index>(arguments.depth, split_steps));
    first_line = Index{tile / tiles_deep} * split_lines;
    first_step = Index{tile % tiles_deep} * split_steps;
    Loading::load(element<typename Shape::A>(arguments.source, first_line, first_step, batch), arguments.source,
                  remaining(arguments.lines, first_line, split_lines),
                  remaining(arguments.depth, first_step, split_steps), values);
    const typename Shape::Ring ring(arguments.modulus);
#pragma unroll
    for (Bits& value : values) value = ring.representative(value, Shape::a_is_signed);
  }
};

// A large value ends a warp's work, so only an input that will be cheap to multiply is read in full.
template <class Shape>
__device__ void measure(const MeasureArguments& arguments) {
  using Bits = typename Shape::Sum;
  const Index tiles = divide_up<Index>(arguments.lines, split_lines) * divide_up<Index>(arguments.depth, split_steps);
  Bits size = 0;
  for (Index at = cuda::block_index(); at < tiles * arguments.batches; at += cuda::block_count()) {
    const InputTile<Shape> tile(arguments, at % tiles, at / tiles);
#pragma unroll
    for (const Bits value : tile.values) size = greater(size, lesser<Bits>(value, ~value));
    if (__any_sync(cuda::all_lanes, size >= arguments.enough)) break;
  }
  size = combine_over_block(size, [](Bits a, Bits b) { return greater(a, b); });
  if (threadIdx.x == 0) atomicMax(arguments.size, u64{size});
}

// A block takes one tile. Its steps come out in a shuffled order, which spares bank conflicts. Both inputs get the
// same.
template <class Shape>
class Splitter {
 public:
  __device__ explicit Splitter(const SplitArguments& arguments) : arguments_(arguments) {
    const InputTile<Shape> input(arguments, blockIdx.x, 0);
    first_line_ = input.first_line;
    first_step_ = input.first_step;
#pragma unroll
    for (int turn = 0; turn < Loading::per_thread; ++turn) {
      tile()[Loading::first_line() + Loading::line_shift(turn)][Loading::first_step() + Loading::step_shift(turn)] =
          input.values[turn];
    }
    __syncthreads();
  }

  // With `Reversed`, the highest digit comes first: the pairs of one level are then one long row of each input.
  template <bool Reversed>
  __device__ void write_digits() const {
    const int planes = arguments_.planes;
    u32 seen[sizeof(Bits)] = {};
#pragma unroll
    for (int turn = 0; turn < own_lines; ++turn) {
      const DigitWords<Bits> digits(own_values(turn));
#pragma unroll
      for (int digit = 0; digit < int{sizeof(Bits)}; ++digit) {
        if (digit < planes) seen[digit] |= own_word(turn, Reversed ? planes - 1 - digit : digit) = digits.words[digit];
      }
    }
    if (sizeof(Bits) == 4 && arguments_.sums.halves != nullptr && cuda::thread_index() < split_steps) add_to_sums();
    if (arguments_.used_digits == nullptr) return;
    u32 used = 0;
#pragma unroll
    for (int digit = 0; digit < int{sizeof(Bits)}; ++digit)
      used |= __any_sync(cuda::all_lanes, seen[digit] != 0) ? 1U << digit : 0;
    if (cuda::lane_index() == 0 && (used & ~*static_cast<volatile u32*>(arguments_.used_digits)) != 0)
      atomicOr(arguments_.used_digits, used);
  }

  __device__ void write_residues() const {
    cuda::Quad<Bits> values[own_lines];
#pragma unroll
    for (int turn = 0; turn < own_lines; ++turn) values[turn] = own_values(turn);
#pragma unroll 1
    for (int plane = 0; plane < arguments_.planes; ++plane) {
      const residues::ByteModulus modulus = arguments_.basis.moduli[plane];
#pragma unroll
      for (int turn = 0; turn < own_lines; ++turn) {
        const auto raised = [&](int at) { return modulus.raised_residue(values[turn][at]); };
        own_word(turn, plane) = pack_bytes(raised(0), raised(1), raised(2), raised(3)) ^ 0x80808080U;
      }
    }
  }

 private:
  using Bits = typename Shape::Sum;
  using Loading = typename InputTile<Shape>::Loading;
  using Tile = Bits[split_lines][split_steps + 1];
  static constexpr int warps = block_threads / cuda::warp_size;
  static constexpr int own_lines = split_lines / warps;

  __device__ static Tile& tile() {
    __shared__ Tile values;
    return values;
  }

  __device__ static int own_line(int turn) { return cuda::warp_index() + turn * warps; }

  __device__ static cuda::Quad<Bits> own_values(int turn) {
    const Bits* const first = tile()[own_line(turn)] + cuda::lane_index();
    return {{first[0], first[cuda::warp_size], first[2 * cuda::warp_size], first[3 * cuda::warp_size]}};
  }

  __device__ u32& own_word(int turn, int plane) const {
    const auto pitch = round_up<Index>(arguments_.depth, split_steps);
    signed char* const line = arguments_.bytes + (first_line_ + own_line(turn)) * arguments_.planes * pitch;
    return reinterpret_cast<u32*>(line + plane * pitch + first_step_)[cuda::lane_index()];
  }

  // Adds the tile's share to the check's sums, a thread for each step. Whole warps must call it.
  __device__ void add_to_sums() const {
    static_assert(split_lines == cuda::warp_size);
    const int step = cuda::thread_index();
    const u32 own_weight = checksum::weight(arguments_.sums.first_weight + first_line_ + cuda::lane_index());
    WeightedSum sum;
#pragma unroll
    for (int line = 0; line < split_lines; ++line)
      sum.add(static_cast<typename Shape::A>(tile()[line][step]), __shfl_sync(cuda::all_lanes, own_weight, line));
    if (first_step_ + step >= arguments_.depth) return;
    auto* const halves = reinterpret_cast<u64*>(arguments_.sums.halves + 2 * (first_step_ + step));
    atomicAdd(halves, u64{static_cast<u32>(sum.value())});
    atomicAdd(halves + 1, static_cast<u64>(sum.value() >> 32));
  }

  const SplitArguments& arguments_;
  Index first_line_;
  Index first_step_;
};

}  // namespace kernfit::linalg::gpu
