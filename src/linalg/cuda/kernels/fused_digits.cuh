// All the digit products of a result of up to 32 bits in one kernel, for Hopper.
//
// The levels run from the highest down, and the sums are shifted by a byte between them, so no partial product goes to
// memory. One warp feeds a ring of stages, and two warpgroups multiply. A pair of blocks shares the loading of b.
#pragma once

#include "linalg/cuda/kernels/elements.cuh"
#include "linalg/cuda/kernels/hopper.cuh"

namespace kernfit::linalg::gpu {

template <class Element>
class FusedDigits {
 public:
  __device__ explicit FusedDigits(const FusedArguments& arguments)
      : arguments_(arguments),
        ring_(*cuda::shared_memory<Ring>(
            static_cast<int>(-shared_address(cuda::shared_memory<char>()) % alignof(Ring)))) {
    // Bands of tiles, taken column by column, so that the blocks that run together share their inputs in the L2 cache.
    constexpr int band = 8;
    const int pair = cuda::block_index() / 2;
    const int first_of_band = pair / (band * arguments.pairs_across) * band;
    const int height = lesser(band, arguments.pairs_down - first_of_band);
    const int within = pair % (band * arguments.pairs_across);
    first_row_ = (2 * (first_of_band + within % height) + rank()) * box_lines;
    first_column_ = within / height * 2 * box_lines;
  }

  __device__ void run() {
    if (cuda::thread_index() < fused_stages) {
      ring_.landed[cuda::thread_index()].start(1);
      ring_.freed[cuda::thread_index()].start(4);
    }
    sync_pair();
    if (cuda::thread_index() == block_threads) feed();
    if (cuda::thread_index() < block_threads) multiply();
    __syncwarp();
    // Neither block may leave while the other can still arrive at its barriers.
    sync_pair();
  }

 private:
  using Box = signed char[box_lines * split_steps];

  struct alignas(1024) Ring {
    struct {
      Box a;
      Box b[2];
    } stages[fused_stages];
    PhaseBarrier landed[fused_stages];
    // Both warpgroups of both blocks arrive.
    PhaseBarrier freed[fused_stages];
  };
  static_assert(sizeof(Ring) + alignof(Ring) <= fused_shared_bytes);

  __device__ static int rank() { return cuda::block_index() % 2; }

  // Gives each level, from the highest, with the first and last of a's digits that have a partner in it.
  template <class Visit>
  __device__ void for_each_level(const Visit& visit) const {
    const int last_a = 31 - __clz(static_cast<int>(arguments_.used_digits[0] | 1));
    const int last_b = 31 - __clz(static_cast<int>(arguments_.used_digits[1] | 1));
    for (int level = lesser<int>(last_a + last_b, sizeof(Element) - 1); level >= 0; --level) {
      visit(level, greater(level - last_b, 0), lesser(level, last_a));
    }
  }

  __device__ void feed() {
    u32 turn = 0;
    for_each_level([&](int level, int first, int last) {
      const int b_ahead = (arguments_.b_digits - 1 - level) * arguments_.depth;
      for (int byte = first * arguments_.depth; byte < (last + 1) * arguments_.depth; byte += split_steps, ++turn) {
        const u32 stage = turn % fused_stages;
        ring_.freed[stage].await((turn / fused_stages + 1) % 2);
        ring_.landed[stage].arrive_expecting(sizeof(ring_.stages[stage]));
        copy_box<false>(ring_.stages[stage].a, arguments_.a, byte, first_row_, ring_.landed[stage]);
        copy_box<true>(ring_.stages[stage].b[rank()], arguments_.b, byte + b_ahead, first_column_ + rank() * box_lines,
                       ring_.landed[stage]);
      }
    });
  }

  __device__ void multiply() {
    constexpr int warpgroup_threads = 128;
    const int own = cuda::thread_index() % warpgroup_threads;
    const int half = cuda::thread_index() / warpgroup_threads * box_lines / 2 * split_steps;
    const auto release = [&](u32 done) {
      if (own < 2) ring_.freed[done % fused_stages].arrive_in(own);
    };
    WarpgroupSums sums = {};
    u32 turn = 0;
    for_each_level([&](int, int first, int last) {
#pragma unroll
      for (u32& sum : sums) sum <<= 8;
      const u32 start = turn;
      for (const u32 end = turn + (last - first + 1) * (arguments_.depth / split_steps); turn < end; ++turn) {
        const auto& stage = ring_.stages[turn % fused_stages];
        ring_.landed[turn % fused_stages].await(turn / fused_stages % 2);
        begin_products();
#pragma unroll
        for (int step = 0; step < split_steps; step += product_depth)
          multiply_async(sums, stage.a + half + step, stage.b[0] + step);
        commit_products();
        await_products<1>(sums);
        if (turn > start) release(turn - 1);
      }
      await_products<0>(sums);
      release(turn - 1);
    });
    store(sums);
  }

  // Each four sums are two neighbouring columns of two rows, eight apart.
  __device__ void store(const WarpgroupSums& sums) const {
    const Strided& c = arguments_.c;
    const int column = first_column_ + cuda::lane_index() % 4 * 2;
    const int columns = arguments_.columns - column;
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const int row = first_row_ + cuda::warp_index() * 16 + cuda::lane_index() / 4 + lower * 8;
      if (row >= arguments_.rows) return;
      Element* const target = element<Element>(c, row, column);
      const bool takes_pairs =
          alignof(Element) == 4 && c.step == 1 && reinterpret_cast<u64>(target) % 8 == 0 && !arguments_.adds;
#pragma unroll
      for (int shift = 0; shift < 2 * box_lines; shift += 8) {
        const u32* const two = sums + shift / 2 + lower * 2;
        if (takes_pairs && shift + 1 < columns) {
          *reinterpret_cast<cuda::Pair<u32>*>(target + shift) = {{two[0], two[1]}};
          continue;
        }
        if (shift < columns) put(target[shift * c.step], two[0], arguments_.adds);
        if (shift + 1 < columns) put(target[(shift + 1) * c.step], two[1], arguments_.adds);
      }
    }
  }

  const FusedArguments& arguments_;
  Ring& ring_;
  int first_row_;
  int first_column_;
};

}  // namespace kernfit::linalg::gpu
