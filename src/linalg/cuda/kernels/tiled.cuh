// A product in register tiles, for any element types and strides.
//
// A block's threads form a grid of down × across × slices. Each has a tile of sums in registers, and takes its slice of
// the depth. Slices give a small or thin product enough threads.
#pragma once

#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

// The tile of c that a block takes.
struct TilePlace {
  Index row;
  Index column;
  Index batch;
  Index depth;

  __device__ explicit TilePlace(const TiledArguments& arguments) {
    // 64-bit divisions would be a tenth of a small product's time.
    const u32 row_of_tiles = blockIdx.x / arguments.tiles_across;
    row = Index{row_of_tiles % arguments.tiles_down} * arguments.tile_rows;
    column = Index{blockIdx.x % arguments.tiles_across} * arguments.tile_columns;
    batch = row_of_tiles / arguments.tiles_down;
    depth = arguments.slice_depth == 0 ? arguments.depth
                                       : lesser(arguments.slice_depth, arguments.depth - batch * arguments.slice_depth);
  }
};

// One input's part of a step, in shared memory. Thread t of `Threads` owns the lines t, t + Threads, and so on. They
// are stored side by side, so that one wide load fetches several.
template <class Factor, int Threads, int PerThread, int Depth, bool StepsAreNearer>
class Slab {
 public:
  static constexpr int lines = Threads * PerThread;
  using Loading = Share<lines, Depth, StepsAreNearer>;
  using Staged = Factor[Loading::per_thread];

  template <class Ring>
  __device__ void store(const Staged& staged, const Ring& ring, bool is_signed) {
#pragma unroll
    for (int turn = 0; turn < Loading::per_thread; ++turn) {
      const int line = Loading::first_line() + Loading::line_shift(turn);
      const int own = line / Threads;
      groups_[Loading::first_step() + Loading::step_shift(turn)][own / group * Threads + line % Threads][own % group] =
          ring.factor(staged[turn], is_signed);
    }
  }

  __device__ void read(int step, int thread, Factor (&values)[PerThread]) const {
#pragma unroll
    for (int first = 0; first < PerThread; first += group) {
      const auto some = groups_[step][first / group * Threads + thread];
#pragma unroll
      for (int at = 0; at < lesser(group, PerThread - first); ++at) values[first + at] = some[at];
    }
  }

 private:
  static constexpr int group = lesser<int>(PerThread, 16 / sizeof(Factor));
  // The spare group spreads a column over the banks.
  cuda::Pack<Factor, group> groups_[Depth][divide_up(PerThread, group) * Threads + 1];
};

template <class Shape>
class TiledProduct {
 public:
  __device__ explicit TiledProduct(const TiledArguments& arguments) : arguments_(arguments), ring_(arguments.modulus) {}

  __device__ void run() {
    __shared__ Shared shared;
    const TilePlace place(arguments_);
    cuda::await_earlier_kernels();
    Sums sums = {};
    add_products(place, shared, sums);
    Shape::slices == 1 ? store_own(place, sums) : store_over_slices(place, shared, sums);
  }

 private:
  using Ring = typename Shape::Ring;
  using Factor = typename Ring::Factor;
  using Sum = typename Ring::Sum;
  using Result = typename Ring::Result;
  using Sums = Sum[Shape::rows][Shape::columns];
  using RowSlab = Slab<Factor, Shape::down, Shape::rows, Shape::depth, Shape::a_is_along>;
  using ColumnSlab = Slab<Factor, Shape::across, Shape::columns, Shape::depth, Shape::b_is_along>;
  static constexpr int tile_size = RowSlab::lines * ColumnSlab::lines;

  union Shared {
    struct {
      RowSlab a;
      ColumnSlab b;
    } slabs;
    Result by_slice[Shape::slices][Shape::slices == 1 ? 1 : tile_size];
  };

  __device__ static int own_column() { return cuda::thread_index() % Shape::across; }
  __device__ static int own_row() { return cuda::thread_index() / Shape::across % Shape::down; }
  __device__ static int own_slice() {
    return Shape::slices == 1 ? 0 : cuda::thread_index() / (Shape::across * Shape::down);
  }

  // The next step's loads are in flight while this one's products are added.
  __device__ void add_products(const TilePlace& place, Shared& shared, Sums& sums) const {
    const Index depth = place.depth;
    typename RowSlab::Staged from_a;
    typename ColumnSlab::Staged from_b;
    const auto fetch = [&](Index first) {
      const int steps = remaining(depth, first, Shape::depth);
      RowSlab::Loading::load(element<typename Shape::A>(arguments_.a, place.row, first, place.batch), arguments_.a,
                             remaining(arguments_.rows, place.row, RowSlab::lines), steps, from_a);
      ColumnSlab::Loading::load(element<typename Shape::B>(arguments_.b, place.column, first, place.batch),
                                arguments_.b, remaining(arguments_.columns, place.column, ColumnSlab::lines), steps,
                                from_b);
    };
    fetch(0);
    for (Index first = 0; first < depth; first += Shape::depth) {
      shared.slabs.a.store(from_a, ring_, Shape::a_is_signed);
      shared.slabs.b.store(from_b, ring_, Shape::b_is_signed);
      __syncthreads();
      if (first + Shape::depth < depth) fetch(first + Shape::depth);
      const int steps = remaining(depth, first, Shape::depth);
      // In a few parts, so that a short last step skips most of its zeros.
      constexpr int part = lesser(Shape::depth, 8 * Shape::slices);
      for (int start = 0; start < steps; start += part) {
#pragma unroll
        for (int step = 0; step < part; step += Shape::slices) add_step(shared, start + step + own_slice(), sums);
      }
      __syncthreads();
    }
  }

  __device__ static void add_step(const Shared& shared, int step, Sums& sums) {
    Factor a[Shape::rows];
    Factor b[Shape::columns];
    shared.slabs.a.read(step, own_row(), a);
    shared.slabs.b.read(step, own_column(), b);
#pragma unroll
    for (int row = 0; row < Shape::rows; ++row) {
#pragma unroll
      for (int column = 0; column < Shape::columns; ++column) Ring::add_product(sums[row][column], a[row], b[column]);
    }
  }

  __device__ void store(const TilePlace& place, int row, int column, Result sum) const {
    using C = typename Shape::C;
    if (place.row + row >= arguments_.rows || place.column + column >= arguments_.columns) return;
    *element<C>(arguments_.c, place.row + row, place.column + column, place.batch) = static_cast<C>(sum);
  }

  template <class Visit>
  __device__ void for_each_own(const Sums& sums, const Visit& visit) const {
#pragma unroll
    for (int row = 0; row < Shape::rows; ++row) {
#pragma unroll
      for (int column = 0; column < Shape::columns; ++column) {
        visit(own_row() + row * Shape::down, own_column() + column * Shape::across, ring_.result(sums[row][column]));
      }
    }
  }

  __device__ void store_own(const TilePlace& place, const Sums& sums) const {
    for_each_own(sums, [&](int row, int column, Result sum) { store(place, row, column, sum); });
  }

  __device__ void store_over_slices(const TilePlace& place, Shared& shared, const Sums& sums) const {
    for_each_own(sums, [&](int row, int column, Result sum) {
      shared.by_slice[own_slice()][row * ColumnSlab::lines + column] = sum;
    });
    __syncthreads();
    if (const int at = cuda::thread_index(); at < tile_size) {
      Result total = 0;
      for (int slice = 0; slice < Shape::slices; ++slice) total = ring_.add(total, shared.by_slice[slice][at]);
      store(place, at / ColumnSlab::lines, at % ColumnSlab::lines, total);
    }
  }

  const TiledArguments& arguments_;
  Ring ring_;
};

}  // namespace kernfit::linalg::gpu
