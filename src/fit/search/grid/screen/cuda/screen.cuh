// The GPU's screen. A generated `Model` has a function for each stage of the plan, and these loops call them.
#pragma once

#include "fit/search/grid/screen/cuda/tables.cuh"
#include "formula/ops/device.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::fitting::gpu {

template <class Real, int Count>
struct Values {
  Real at[Count + 1];
};

// The partial costs of neighbouring positions on one line, in registers. They share each row's hoisted values.
template <class Model>
class Tile {
 public:
  using Real = typename Model::Real;
  static constexpr int size = Model::tile_size;

  __device__ Tile(const typename Model::Source& tables, const typename Model::Line& line, u32 first)
      : tables_(tables), line_(line), first_(first) {
#pragma unroll
    for (int step = 0; step < size; ++step) points_[step] = Model::prepare_point(tables, line, {first, step});
  }

  template <bool IsFirst = false>
  __device__ void add_row(const typename Model::LineRow& hoisted, u32 row) {
#pragma unroll
    for (int step = 0; step < size; ++step) {
      const Real value = Model::result(tables_, line_, hoisted, points_[step], {first_, step}, row);
      const Real term = Model::squares ? value * value : value;
      costs[step] = IsFirst ? term : costs[step] + term;
    }
  }

  // NaN is within no limit.
  __device__ bool has_any_within(Real limit) const {
    bool has_any = false;
#pragma unroll
    for (int step = 0; step < size; ++step) has_any |= costs[step] <= limit;
    return has_any;
  }

  Real costs[size] = {};

 private:
  const typename Model::Source& tables_;
  const typename Model::Line& line_;
  u32 first_;
  typename Model::Point points_[size];
};

// Returns false once the list is full.
template <class Real>
__device__ bool record(const Arguments<Real>& arguments, u32 line, u32 position, double cost) {
  const u32 slot = atomicAdd(&arguments.count->found, 1);
  if (slot < arguments.room) arguments.hits[slot] = {line, position, cost};
  return slot < arguments.room;
}

// A thread takes a segment of a line. Most tiles end at the first row, whose hoisted values stay in registers.
template <class Model, class Real>
__device__ void screen_across_points(const Arguments<Real>& arguments, u32 line, u32 first, u32 end) {
  const typename Model::Source tables(arguments, line);
  const auto values = Model::prepare_line(tables);
  const auto first_row = Model::prepare_row(tables, values, 0);
  Real exit_limit = arguments.exit_limit;
  u32 best = end;
  for (u32 start = first; start < end; start += Model::tile_size) {
    Tile<Model> tile(tables, values, start);
    tile.template add_row<true>(first_row, 0);
    u32 row = 1;
    for (; tile.has_any_within(exit_limit); ++row) {
      if (row < arguments.rows) {
        tile.add_row(Model::prepare_row(tables, values, row), row);
        continue;
      }
#pragma unroll
      for (int step = 0; step < Model::tile_size; ++step) {
        const Real cost = tile.costs[step];
        if (!(cost <= lesser(arguments.limit, exit_limit)) || start + step >= end) continue;
        if (arguments.scouts) {
          exit_limit = cost;
          best = start + step;
        } else if (!record(arguments, line, start + step, cost)) {
          return;
        }
      }
      break;
    }
  }
  if (best != end) record(arguments, line, best, exit_limit);
}

// A warp takes a segment, and its threads take different rows. Thread n keeps the total of the tile's n-th point.
template <class Model, class Real>
__device__ void screen_across_rows(const Arguments<Real>& arguments, u32 line, u32 first, u32 end) {
  constexpr u32 chunk_rows = 16 * cuda::warp_size;
  const typename Model::Source tables(arguments, line);
  const auto values = Model::prepare_line(tables);
  const int lane = cuda::lane_index();
  const bool keeps_total = lane < Model::tile_size;
  for (u32 start = first; start < end; start += Model::tile_size) {
    Tile<Model> tile(tables, values, start);
    double total = 0;
    for (u32 chunk = 0; chunk < arguments.rows; chunk += chunk_rows) {
      for (u32 row = chunk + lane; row < lesser(chunk + chunk_rows, arguments.rows); row += cuda::warp_size) {
        tile.add_row(Model::prepare_row(tables, values, row), row);
      }
      Real own = 0;
#pragma unroll
      for (int step = 0; step < Model::tile_size; ++step) {
        const Real sum = cuda::sum_lanes<cuda::warp_size>(tile.costs[step]);
        own = lane == step ? sum : own;
        tile.costs[step] = 0;
      }
      total += own;
      if (!__any_sync(cuda::all_lanes, keeps_total && total <= arguments.exit_limit)) break;
    }
    if (keeps_total && start + lane < end && total <= arguments.limit) record(arguments, line, start + lane, total);
  }
}

// A block is an item. Neighbouring threads take neighbouring lines, so they read the same entries and leave together.
template <class Model, class Real>
__device__ void screen(const Arguments<Real>& arguments) {
  constexpr u32 team_size = Model::across_rows ? cuda::warp_size : 1;
  const bool is_full = *static_cast<volatile u32*>(&arguments.count->found) > arguments.room;
  if (__any_sync(cuda::all_lanes, is_full)) return;
  const u32 item = arguments.order.item(arguments.first_turn + blockIdx.x);
  const u32 team = item * (block_threads / team_size) + threadIdx.x / team_size;
  const u32 line = team % arguments.lines;
  const u32 first = team / arguments.lines * arguments.segment;
  const u32 end = lesser(first + arguments.segment, arguments.positions);
  if constexpr (Model::across_rows) {
    screen_across_rows<Model>(arguments, line, first, end);
  } else {
    screen_across_points<Model>(arguments, line, first, end);
  }
}

}  // namespace kernfit::fitting::gpu
