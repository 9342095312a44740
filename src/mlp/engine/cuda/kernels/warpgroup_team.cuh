// The warpgroups that share a tile, their part of shared memory, and the loading of their rows.
#pragma once

#include "mlp/engine/cuda/kernels/warpgroup_memory.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class TileTeam {
 public:
  static constexpr int size = Config::plan.team_size;
  static constexpr int threads = size * warpgroup_size;
  static constexpr int rows = Config::plan.tile_rows;

  __device__ explicit TileTeam(const StepPlan<float>& steps) : warpgroup_(warpgroup_index()) {
    look_up(steps, 0, first_tile());
  }

  __device__ int warpgroup() const { return warpgroup_; }
  __device__ int number() const { return warpgroup_ / size; }
  // This warpgroup's, within the team.
  __device__ int rank() const { return warpgroup_ % size; }
  __device__ static int thread() { return static_cast<int>(threadIdx.x % threads); }

  // Tiles are dealt to the blocks first, so that a small batch still spreads over the chip.
  __device__ int first_tile() const { return number() * KERNFIT_LAYOUT(plan.blocks) + block_index(); }
  static constexpr int tile_stride = Config::plan.teams * Config::plan.blocks;
  static constexpr int tiles = Config::plan.tiles;

  // Afterwards the products and the copy engine may read what the team has written.
  __device__ void publish() const {
    fence_shared_for_async();
    sync_at<threads>(1 + most_warpgroups + number());
  }

  template <int Level>
  __device__ char* values() const {
    return Level == 0 ? input_buffer(buffer_) : memory() + KERNFIT_LAYOUT(values(Level));
  }
  template <int Level, Terms Order>
  __device__ __forceinline__ auto factor(int strip, int row = 0) const {
    return factor_of<Config, Order>(values<Level>(), tile_of<Config, Level>(), strip, row);
  }
  __device__ const float* labels(int row) const { return label_buffer(buffer_) + row * labels_per_row<Config>; }

  // Calls `visit(strip)` for those of this warpgroup.
  template <int Level, class Visit>
  __device__ __forceinline__ void for_own_strips(const Visit& visit) const {
    constexpr int strips = tile_of<Config, Level>().strips();
#pragma unroll 1
    for (int round = 0; round < divide_up(strips, size); ++round) {
      if (const int strip = round * size + rank(); strips % size == 0 || strip < strips) visit(strip);
    }
  }

  // Into the buffer that is not in use. It must be given the team's tiles in order, and passes over any beyond the
  // last.
  __device__ __forceinline__ void start_loading(const StepPlan<float>& steps, u32 step, int tile) {
    if (step >= steps.range.batches || tile >= tiles) return;
    constexpr u32 columns = padded(Config::sizes[0]);
    constexpr int labels = labels_per_row<Config>;
    const bool is_filled = place_ != no_sample;
    const u64 place = is_filled ? place_ : 0;
    const Operand* const from = static_cast<const Operand*>(steps.slots.inputs) + place * columns;
    for_own_inputs([&](u32 column, int offset) {
      char* const to = planes == 1 ? input_buffer(1 - buffer_) + offset : whole_inputs(offset);
#pragma unroll
      for (u32 at = 0; at < 8; at += sizeof(Bytes16) / sizeof(Operand))
        start_copy(to + at * sizeof(Operand), from + (column < columns ? column + at : 0),
                   is_filled && column < columns);
    });
    for (int label = own_part(); own_part() < sharers && label < labels; label += sharers)
      start_word_copy(label_buffer(1 - buffer_) + own_row() * labels + label,
                      steps.slots.labels + place * labels + label, is_filled);
    end_copy_group();
    const bool is_last = tile + tile_stride >= tiles;
    look_up(steps, is_last ? step + 1 : step, is_last ? first_tile() : tile + tile_stride);
  }

  // Turns to the tile that was loading.
  __device__ __forceinline__ void await_tile() {
    buffer_ = 1 - buffer_;
    await_own_copies<0>();
    if constexpr (planes > 1) {
      for_own_inputs([&](u32, int offset) {
        store_split<planes>(input_buffer(buffer_) + offset, KERNFIT_LAYOUT(tile(0).plane_bytes()),
                            load_as<float, 8>(reinterpret_cast<const float*>(whole_inputs(offset))));
      });
    }
    publish();
  }

 private:
  using Operand = typename Config::Operand;
  static constexpr int planes = Config::plan.planes;
  // The threads that load one row.
  static constexpr int sharers = threads / rows;

  __device__ static int own_row() { return thread() % rows; }
  __device__ static int own_part() { return thread() / rows; }

  // Calls `visit(column, offset in a plane)` for runs of eight. Neighbouring lanes fill a block, on different banks.
  template <class Visit>
  __device__ __forceinline__ static void for_own_inputs(const Visit& visit) {
    constexpr StripMatrix inputs = tile_of<Config, 0>();
#pragma unroll 4
    for (int round = 0; round < divide_up(inputs.columns / 8, sharers); ++round) {
      const u32 column = 8 * (round * sharers + own_part());
      if (own_part() < sharers && column < inputs.columns) visit(column, inputs.at(own_row(), column));
    }
  }

  // A tile ahead, so that no copy waits for it.
  __device__ __forceinline__ void look_up(const StepPlan<float>& steps, u32 step, int tile) {
    if (step >= steps.range.batches || tile >= tiles) return;
    const u32 slot = (step * tiles + tile) * rows + own_row();
    place_ = steps.order == nullptr ? slot : __ldg(steps.order + slot);
  }

  __device__ char* input_buffer(int number) const { return memory() + number * KERNFIT_LAYOUT(tile(0).bytes()); }
  __device__ char* whole_inputs(int offset) const { return memory() + KERNFIT_LAYOUT(whole_inputs()) + 2 * offset; }
  __device__ float* label_buffer(int number) const {
    return reinterpret_cast<float*>(memory() + KERNFIT_LAYOUT(labels()) + number * KERNFIT_LAYOUT(label_bytes()));
  }
  __device__ char* memory() const {
    return shared_memory<char>(KERNFIT_LAYOUT(team(0)) + number() * KERNFIT_LAYOUT(team_bytes()));
  }

  int warpgroup_;
  int buffer_ = 0;
  // Among the loaded rows, of this thread's row of the next tile.
  u32 place_ = no_sample;
};

}  // namespace kernfit::mlp::gpu
