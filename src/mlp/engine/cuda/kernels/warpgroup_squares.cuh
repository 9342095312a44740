// A gradient that is too large for registers. The teams leave their values and deltas in global memory. Then each block
// makes some squares of the gradient from those, with the batch's rows shared among its warpgroups.
#pragma once

#include "mlp/engine/cuda/kernels/state.cuh"
#include "mlp/engine/cuda/kernels/warpgroup_team.cuh"
#include "runtime/cuda/device/copy_ring.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class SquareGradient {
  using Team = TileTeam<Config>;
  static constexpr int warpgroups = Config::plan.warpgroups();
  static constexpr int parts = Config::plan.parts;
  static constexpr int side = strip_width;
  static constexpr int planes = Config::plan.planes;
  static constexpr int slot_rows = KERNFIT_LAYOUT(gradient_factor().rows);
  static constexpr int plane_bytes = KERNFIT_LAYOUT(gradient_factor().plane_bytes());
  static constexpr int slot_bytes = 2 * planes * plane_bytes;
  // Of a warpgroup's sums in shared memory, whose last row is the biases.
  static constexpr int sums_stride = side + 8;
  static constexpr int quads_each = divide_up((side + 1) * side / 4, warpgroups* warpgroup_size);

 public:
  // With one part, the squares go straight to the optimiser.
  static constexpr int partial_gradients = parts > 1 ? parts : 0;

  __device__ SquareGradient(const Team& team, const TrainArguments<float>& arguments)
      : team_(team),
        arguments_(arguments),
        ring_(ring_memory(team.warpgroup()), WarpgroupBarriers::get().gradient[team.warpgroup()]) {}

  __device__ void begin_step() const {}

  __device__ __forceinline__ void release_tile() const {
    if (index_in_warpgroup() == 0) await_store_sources<0>();
  }
  // The latest group of stores has the deltas of the level above.
  __device__ __forceinline__ void release_values() const {
    if (index_in_warpgroup() == 0) await_store_sources<1>();
  }

  template <int Level>
  __device__ __forceinline__ void values_ready(int first_row) const {
    store<Level>(arguments_.scratch.values, first_row);
  }
  template <int Level>
  __device__ __forceinline__ void deltas_ready(int first_row) const {
    store<Level>(arguments_.scratch.deltas, first_row);
  }

  // Shared memory is free afterwards.
  __device__ __forceinline__ void finish_step(GridBarrier& barrier, StepUpdater<Config>& optimizer) {
    constexpr int squares = KERNFIT_LAYOUT(first_square(Config::layers));
    if (index_in_warpgroup() == 0) {
      await_stores();
      fence_for_async();
    }
    barrier.sync();
#pragma unroll 1
    for (int job = block_index(); job < squares * parts; job += block_count())
      make(square_at(job % squares), job / squares, optimizer);
  }

 private:
  // A strip of a level, through the whole batch.
  struct Column {
    int units_before;
    int width;
  };

  struct Square {
    Column values;
    Column deltas;
    // In `Layout`: the place of its corner, that of its biases or -1 if it is not at the top, and a row's length.
    int corner;
    int biases;
    int stride;
    // The part that is within the layer.
    int rows;
    int columns;

    // The place of one of its quads, or -1.
    __device__ int place(int quad) const {
      const int row = quad / (side / 4);
      const int column = quad % (side / 4) * 4;
      if (column >= columns) return -1;
      return row < rows ? corner + row * stride + column : row == side && biases >= 0 ? biases + column : -1;
    }
  };

  __device__ static char* ring_memory(int warpgroup) {
    return shared_memory<char>(KERNFIT_LAYOUT(gradient_ring(0)) + warpgroup * gradient_slots * slot_bytes);
  }
  __device__ static int own_quad(int turn) { return turn * warpgroups * warpgroup_size + thread_index(); }

  template <int Level>
  __device__ __forceinline__ static Column column_of(int strip) {
    return {KERNFIT_LAYOUT(units_before(Level)) + strip * side, tile_of<Config, Level>().width(strip)};
  }
  __device__ __forceinline__ static char* address(void* scratch, Column column, int plane, int row) {
    const u64 units_before = column.units_before * planes + plane * column.width;
    return static_cast<char*>(scratch) +
           2 * (units_before * KERNFIT_LAYOUT(plan.slots()) + static_cast<u64>(row) * column.width);
  }

  template <int Level>
  __device__ __forceinline__ void store(void* scratch, int first_row) const {
    if (index_in_warpgroup() != 0) return;
    team_.template for_own_strips<Level>([&](int strip) {
      constexpr StripMatrix tile = tile_of<Config, Level>();
      const Column column = column_of<Level>(strip);
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        start_bulk_store(address(scratch, column, plane, first_row),
                         team_.template values<Level>() + plane * tile.plane_bytes() + tile.at(0, strip * side),
                         2 * tile.rows * column.width);
      }
    });
    end_store_group();
  }

  __device__ __forceinline__ static Square square_at(int number) {
    Square found{};
    for_each_constant<Config::layers>([&](auto index) {
      constexpr int layer = decltype(index)::value;
      constexpr int across = tile_of<Config, layer + 1>().strips();
      constexpr int inputs = Config::sizes[layer];
      constexpr int stride = padded(Config::sizes[layer + 1]);
      if (number < KERNFIT_LAYOUT(first_square(layer))) return;
      const int top = (number - KERNFIT_LAYOUT(first_square(layer))) / across * side;
      const int left = (number - KERNFIT_LAYOUT(first_square(layer))) % across * side;
      found = {column_of<layer>(top / side),
               column_of<layer + 1>(left / side),
               KERNFIT_LAYOUT(net.weights(layer)) + top * stride + left,
               top == 0 ? KERNFIT_LAYOUT(net.biases(layer)) + left : -1,
               stride,
               lesser(side, inputs - top),
               lesser(side, stride - left)};
    });
    return found;
  }

  __device__ __forceinline__ void make(const Square& square, int part, StepUpdater<Config>& optimizer) {
    const StatePointers<float>& state = arguments_.state;
    // The optimiser's state is on its way while the products run.
    QuadState<Config> quads[quads_each];
#pragma unroll
    for (int turn = 0; turn < quads_each; ++turn) {
      if (const int at = square.place(own_quad(turn)); parts == 1 && at >= 0) quads[turn].load(state, at);
    }
    square.biases >= 0 ? sum_own_rows<true>(square, part) : sum_own_rows<false>(square, part);
    sync_block();
#pragma unroll
    for (int turn = 0; turn < quads_each; ++turn) {
      const int quad = own_quad(turn);
      const int at = square.place(quad);
      if (at < 0) continue;
      Quad<float> sums{};
#pragma unroll
      for (int warpgroup = 0; warpgroup < warpgroups; ++warpgroup) {
        sums += load_as<float, 4>(reinterpret_cast<const float*>(ring_memory(warpgroup)) +
                                  quad / (side / 4) * sums_stride + quad % (side / 4) * 4);
      }
      if constexpr (parts > 1) {
        store_as(state.partial_gradients + static_cast<u64>(part) * KERNFIT_LAYOUT(net.count()) + at, sums);
      } else {
        quads[turn].update(optimizer, at < KERNFIT_LAYOUT(net.biases(0)), sums);
        quads[turn].store(state, at);
        store_in_image<Config>(state.image, at, quads[turn].weights);
      }
    }
    sync_block();
  }

  // The second barrier is enough. But without the first, compute-sanitizer's racecheck overlooks it when the warpgroups
  // have passed their own barriers unequally often.
  __device__ __forceinline__ static void sync_block() {
    sync_warpgroup();
    __syncthreads();
  }

  // Leaves the sums in the ring's memory. The batch's rows are dealt out a slot at a time.
  template <bool WithBiases>
  __device__ __forceinline__ void sum_own_rows(const Square& square, int part) {
    constexpr int stride = parts * warpgroups;
    const int first = part * warpgroups + team_.warpgroup();
    const int count = divide_up(KERNFIT_LAYOUT(plan.slots()) / slot_rows - first, stride);
    const auto fill = [&](u32 item, char* slot, PhaseBarrier& landed) {
      // From the end, as the latest rows may still be in the cache.
      const int row = (first + (count - 1 - static_cast<int>(item)) * stride) * slot_rows;
      landed.arrive_expecting(2 * planes * slot_rows * (square.values.width + square.deltas.width));
      const auto start_loading = [&](char* to, void* scratch, Column column) {
#pragma unroll
        for (int plane = 0; plane < planes; ++plane)
          start_bulk_load(to + plane * plane_bytes, address(scratch, column, plane, row), 2 * slot_rows * column.width,
                          landed);
      };
      start_loading(slot, arguments_.scratch.values, square.values);
      start_loading(slot + slot_bytes / 2, arguments_.scratch.deltas, square.deltas);
    };
    float sums[side / 2 + 4] = {};
    const auto add = [&](const char* slot) {
      const BlockedFactor<Terms::down_columns, planes> values(slot, 0, 16 * square.values.width, plane_bytes);
      const BlockedFactor<Terms::down_columns, planes> deltas(slot, slot_bytes / 2, 16 * square.deltas.width,
                                                              plane_bytes);
      run_products(sums, [&] {
        start_product<side, slot_rows>(sums, values, deltas);
        if constexpr (WithBiases) start_bias_product<slot_rows>(sums + side / 2, deltas);
      });
    };
    ring_.start(count, fill);
#pragma unroll 1
    for (int item = 0; item < count; ++item) ring_.take(add, fill);

    float* const kept = reinterpret_cast<float*>(ring_memory(team_.warpgroup()));
    const int row = first_warp_row() + lane_row();
#pragma unroll
    for (int at = 0; at < side / 2; at += 2)
      store_as(kept + (row + at / 2 % 2 * 8) * sums_stride + at / 4 * 8 + lane_column(),
               Pair<float>{sums[at], sums[at + 1]});
    if (lane_column() != 0) return;
    kept[side * sums_stride + row] = sums[side / 2];
    kept[side * sums_stride + row + 8] = sums[side / 2 + 2];
  }

  const Team& team_;
  const TrainArguments<float>& arguments_;
  CopyRing<gradient_slots, slot_bytes> ring_;
};

}  // namespace kernfit::mlp::gpu
