// Instantiates the sweep's kernel so that clang-tidy can read it. Nothing builds or runs this file.
#include "fit/sweep/cuda/screen.cuh"

namespace kernfit::fitting::gpu {

template <class Number, bool AcrossRows>
struct Shape {
  using Real = Number;
  static constexpr int outer_axes = 2;
  static constexpr int tile_size = 8;
  static constexpr bool across_rows = AcrossRows;
  static constexpr bool squares = true;
};

template <class Real, bool AcrossRows>
struct Example : Shape<Real, AcrossRows> {
  using Source = Tables<Shape<Real, AcrossRows>>;
  using Line = Values<Real, 1>;
  using LineRow = Line;
  using Point = Line;

  __device__ static Line prepare_line(const Source& tables) { return {{tables.by_axis(0, 0)}}; }
  __device__ static Line prepare_row(const Source& tables, const Line&, u32 row) {
    return {{tables.by_axis(1, 1, row)}};
  }
  __device__ static Line prepare_point(const Source& tables, const Line&, Position at) {
    return {{tables.by_position(2, at)}};
  }
  __device__ static Real result(const Source& tables, const Line&, const Line&, const Line&, Position at, u32 row) {
    return op::min(tables.by_position(3, at, row), tables.by_row(4, row));
  }
};

__device__ void instantiate(const Arguments<float>& single, const Arguments<double>& wide) {
  screen<Example<float, false>>(single);
  screen<Example<double, true>>(wide);
}

}  // namespace kernfit::fitting::gpu
