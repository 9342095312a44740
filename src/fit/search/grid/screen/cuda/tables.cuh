// Reading a block's tables, as fit/search/grid/screen/block.hpp lays them out.
#pragma once

#include "fit/search/grid/screen/cuda/arguments.hpp"

namespace kernfit::fitting::gpu {

// A position, as the first of its tile and a step that is known when compiling.
struct Position {
  u32 tile;
  int step;
};

// These loads are not volatile, so those of a tile's neighbouring positions merge into one.
__device__ __forceinline__ float from_tile(const float* tile, int step) {
  float values[4];
  asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
      : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
      : "l"(tile + step / 4 * 4));
  return values[step % 4];
}

__device__ __forceinline__ double from_tile(const double* tile, int step) {
  double values[2];
  asm("ld.global.nc.v2.f64 {%0, %1}, [%2];" : "=d"(values[0]), "=d"(values[1]) : "l"(tile + step / 2 * 2));
  return values[step % 2];
}

// The tables as one line sees them.
template <class Shape>
class Tables {
 public:
  using Real = typename Shape::Real;

  __device__ Tables(const Arguments<Real>& arguments, u32 line) : arguments_(arguments) {
#pragma unroll
    for (int axis = 0; axis < Shape::outer_axes; ++axis) {
      const bool is_last = axis == Shape::outer_axes - 1;
      places_[axis] = is_last ? line : line % arguments.extents[axis];
      line /= arguments.extents[axis];
    }
  }

  __device__ Real by_row(int table, u32 row) const { return __ldg(arguments_.tables[table] + row); }
  __device__ Real by_axis(int table, int axis) const { return __ldg(arguments_.tables[table] + places_[axis]); }
  __device__ Real by_axis(int table, int axis, u32 row) const {
    return __ldg(entry(table, places_[axis], arguments_.extents[axis], row));
  }
  __device__ Real by_position(int table, Position position) const {
    return from_tile(arguments_.tables[table] + position.tile, position.step);
  }
  __device__ Real by_position(int table, Position position, u32 row) const {
    if (Shape::across_rows) return __ldg(entry(table, position.tile + position.step, arguments_.positions, row));
    return from_tile(entry(table, position.tile, arguments_.positions, row), position.step);
  }

 private:
  __device__ const Real* entry(int table, u32 place, u32 places, u32 row) const {
    return arguments_.tables[table] + (Shape::across_rows ? place * round_up(arguments_.rows, pack_size) + row
                                                          : row * round_up(places, pack_size) + place);
  }

  const Arguments<Real>& arguments_;
  u32 places_[Shape::outer_axes + 1] = {};
};

}  // namespace kernfit::fitting::gpu
