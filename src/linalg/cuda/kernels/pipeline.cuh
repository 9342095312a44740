// Products of planes of bytes on Hopper. One warp feeds a ring of stages, and two warpgroups multiply. A pair of blocks
// shares the loading of b.
#pragma once

#include "linalg/cuda/kernels/hopper.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::linalg::gpu {

// Where this block's part of a pair's tile of c begins.
struct Corner {
  int row;
  int column;

  // Bands of tiles, taken column by column, so that the blocks that run together share their inputs in the L2 cache.
  __device__ Corner(const FusedArguments& arguments, int tile) {
    constexpr int band = 8;
    const int first_of_band = tile / (band * arguments.pairs_across) * band;
    const int height = lesser(band, arguments.pairs_down - first_of_band);
    const int within = tile % (band * arguments.pairs_across);
    row = (2 * (first_of_band + within % height) + cuda::block_index() % 2) * box_lines;
    column = within / height * 2 * box_lines;
  }

  // Each four of a thread's sums are two neighbouring columns of two rows, eight apart.
  __device__ int own_row(int lower) const { return row + cuda::warp_index() * 16 + cuda::lane_index() / 4 + lower * 8; }
};

class Pipeline {
 public:
  __device__ explicit Pipeline(const FusedArguments& arguments)
      : arguments_(arguments),
        ring_(*cuda::shared_memory<Ring>(
            static_cast<int>(-shared_address(cuda::shared_memory<char>()) % alignof(Ring)))) {}

  // One thread runs `feeder`, which calls `feed`. The warpgroups run `multiplier`, with a `multiply` for each `feed`.
  template <class Feeder, class Multiplier>
  __device__ void run(const Feeder& feeder, const Multiplier& multiplier) {
    if (cuda::thread_index() < fused_stages) {
      ring_.landed[cuda::thread_index()].start(1);
      ring_.freed[cuda::thread_index()].start(4);
    }
    sync_pair();
    if (cuda::thread_index() == block_threads) feeder();
    if (cuda::thread_index() < block_threads) multiplier();
    __syncwarp();
    // Neither block may leave while the other can still arrive at its barriers.
    sync_pair();
  }

  // So many planes of each input, from these on.
  __device__ void feed(Corner corner, int a_plane, int b_plane, int planes) {
    const int rank = cuda::block_index() % 2;
    const int depth = arguments_.depth;
    for (int byte = 0; byte < planes * depth; byte += split_steps, ++turn_) {
      const u32 stage = turn_ % fused_stages;
      ring_.freed[stage].await((turn_ / fused_stages + 1) % 2);
      ring_.landed[stage].arrive_expecting(sizeof(ring_.stages[stage]));
      copy_box<false>(ring_.stages[stage].a, arguments_.a, a_plane * depth + byte, corner.row, ring_.landed[stage]);
      copy_box<true>(ring_.stages[stage].b[rank], arguments_.b, b_plane * depth + byte,
                     corner.column + rank * box_lines, ring_.landed[stage]);
    }
  }

  // Adds the products of the next planes to `sums`.
  __device__ void multiply(WarpgroupSums& sums, int planes) {
    const int own = cuda::index_in_warpgroup();
    const int half = cuda::thread_index() / cuda::warpgroup_size * box_lines / 2 * split_steps;
    const auto release = [&](u32 done) {
      if (own < 2) ring_.freed[done % fused_stages].arrive_in(own);
    };
    const u32 start = turn_;
    for (const u32 end = turn_ + planes * (arguments_.depth / split_steps); turn_ < end; ++turn_) {
      const auto& stage = ring_.stages[turn_ % fused_stages];
      ring_.landed[turn_ % fused_stages].await(turn_ / fused_stages % 2);
      cuda::begin_products();
#pragma unroll
      for (int step = 0; step < split_steps; step += product_depth)
        multiply_async(sums, stage.a + half + step, stage.b[0] + step);
      cuda::commit_products();
      await_products<1>(sums);
      if (turn_ > start) release(turn_ - 1);
    }
    await_products<0>(sums);
    release(turn_ - 1);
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

  const FusedArguments& arguments_;
  Ring& ring_;
  // The stages that this thread has fed or multiplied.
  u32 turn_ = 0;
};

}  // namespace kernfit::linalg::gpu
