// The chained plan's view of shared memory, and its optimiser's state.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "runtime/cuda/device/warp_product.cuh"

namespace kernfit::mlp::gpu {

// The master weights, their moments and, if a step has several chunks, the gradient so far.
template <class Config>
constexpr int state_arrays = 1 + moment_count(Config::rule) + (Config::chunks_per_step > 1 ? 1 : 0);

template <class Config>
__device__ constexpr ChainedLayout chained_layout() {
  return {{Config::sizes, Config::layers},
          Config::chunk_rows,
          labels_per_row<Config>,
          !is_relu<Config>,
          Config::has_state_on_chip ? state_arrays<Config> : 0};
}

template <class Config, int Index>
struct ChainedLevel {
  static constexpr int size = Config::sizes[Index];
  static constexpr int stride = chained_layout<Config>().stride(Index);
  // Matrices with this level's units across them: as right factors that sum over the units or over the rows, and
  // transposed as a left factor.
  using OverUnits = Factor<Half, stride, Terms::along_rows, size <= 8 ? Extent::few_terms : Extent::whole>;
  using OverRows = Factor<Half, stride, Terms::down_columns, size <= 8 ? Extent::few_columns : Extent::whole>;
  using Transposed = Factor<Half, stride, Terms::down_columns>;

  __device__ static Half* buffer(int number = 0) {
    return shared_memory<Half>(Constant<chained_layout<Config>().values(Index)>::value) +
           number * Config::chunk_rows * stride;
  }
};

template <class Config>
__device__ float* chained_labels() {
  return shared_memory<float>(Constant<chained_layout<Config>().labels()>::value);
}

// Rows of a warp on their way from global to shared memory. They wait in registers, as there is room there just when
// they must set out, and seldom room for a second buffer.
template <class T, int Rows, int Columns, int Stride>
class RowsInFlight {
 public:
  __device__ __forceinline__ void fetch(const T* from) {
    for_each_piece([&](int round, int at) { pieces_[round] = *reinterpret_cast<const Bytes16*>(from + at); });
  }
  __device__ __forceinline__ void put(T* to) const {
    for_each_piece([&](int round, u32 at) {
      *reinterpret_cast<Bytes16*>(to + at / Columns * Stride + at % Columns) = pieces_[round];
    });
  }

 private:
  static constexpr int per_piece = sizeof(Bytes16) / sizeof(T);
  static constexpr int rounds = divide_up(Rows * Columns / per_piece, warp_size);

  template <class Visit>
  __device__ __forceinline__ static void for_each_piece(const Visit& visit) {
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      const int at = (round * warp_size + lane_index()) * per_piece;
      if (at < Rows * Columns) visit(round, at);
    }
  }

  Bytes16 pieces_[rounds] = {};
};

// Four numbers of one row of a layer's weights, or of its biases: two at `column`, and two 8 further on.
struct QuadPlace {
  int row;
  int column;
};

template <class Config, int Index>
class ChainedLayer {
 public:
  using In = ChainedLevel<Config, Index>;
  using Out = ChainedLevel<Config, Index + 1>;
  // An input past the last is then always 1, and the biases are its weights.
  static constexpr bool has_spare_input = In::size % square != 0;

  __device__ static Half* weights() { return shared_memory<Half>(matrix); }
  __device__ static float* biases() {
    return shared_memory<float>(matrix + Constant<chained_layout<Config>().matrix_bytes(Index)>::value);
  }

  __device__ static bool holds(QuadPlace place) {
    return place.row <= In::size && (per_row == 4 || place.column < 2 * per_row);
  }

  // Neighbouring lanes of a product's sums get neighbouring places, so the state moves in whole cache lines.
  __device__ static Quad<float>& state(const StatePointers<float>& global, int array, QuadPlace place) {
    constexpr int quads = chained_layout<Config>().quads();
    constexpr int first = chained_layout<Config>().first_quad(Index);
    auto* const start = Config::has_state_on_chip
                            ? shared_memory<Quad<float>>(Constant<chained_layout<Config>().state()>::value)
                            : reinterpret_cast<Quad<float>*>(in_global_memory(global.partial_gradients));
    const u32 column = place.column;
    return start[array * quads + first + (column / square * (In::size + 1) + place.row) * per_row +
                 column % square / 2];
  }

  // Makes these the weights that the passes use.
  __device__ __forceinline__ static void publish(QuadPlace place, const Quad<float>& values) {
#pragma unroll
    for (int half = 0; half < halves; ++half) {
      const Pair<float> pair{values[2 * half], values[2 * half + 1]};
      const int column = place.column + 8 * half;
      !has_spare_input&& place.row == In::size ? store_as(biases() + column, pair)
                                               : store_as(weights() + place.row * Out::stride + column, pair);
    }
  }

  __device__ static void fetch_state(const StatePointers<float>& global) {
    for_each_stored(global, [&](int array, QuadPlace place, const float* first, const float* second) {
      const Pair<float> low = load_as<float, 2>(first);
      const Pair<float> high = second != nullptr ? load_as<float, 2>(second) : Pair<float>{};
      const Quad<float> values{low[0], low[1], high[0], high[1]};
      state(global, array, place) = values;
      if (array == 0) publish(place, values);
    });
  }

  __device__ static void return_state(const StatePointers<float>& global) {
    for_each_stored(global, [&](int array, QuadPlace place, float* first, float* second) {
      const Quad<float> values = state(global, array, place);
      const auto put = [&](float* to, const Pair<float>& pair) {
        if (to == nullptr) return;
        store_as(to, pair);
        if (array == 0) store_as(static_cast<Half*>(global.operands) + (to - global.weights), pair);
      };
      put(first, {values[0], values[1]});
      put(second, {values[2], values[3]});
    });
  }

  // How many of a quad's pairs can be weights.
  static constexpr int halves = Out::size > 8 ? 2 : 1;

 private:
  static constexpr int matrix = chained_layout<Config>().matrix(Index);
  static constexpr int per_row = chained_layout<Config>().quads_per_row(Index);

  // The block shares out the layer's quads, calling `visit(array, place, first, second)` with the places of each one's
  // two pairs in `Layout`. The second is null if it lies beyond the edge.
  template <class Visit>
  __device__ __forceinline__ static void for_each_stored(const StatePointers<float>& global, const Visit& visit) {
    constexpr int columns = padded(Out::size);
    constexpr int across = divide_up(Out::size, square) * per_row;
    constexpr int first_weight = chained_layout<Config>().net.weights(Index);
    constexpr int first_bias = chained_layout<Config>().net.biases(Index);
#pragma unroll 2
    for (int quad = thread_index(); quad < (In::size + 1) * across; quad += Config::threads) {
      const QuadPlace place{quad / across, quad % across / per_row * square + quad % per_row * 2};
      const int at = (place.row == In::size ? first_bias : first_weight + place.row * columns) + place.column;
#pragma unroll
      for (int array = 0; array <= moment_count(Config::rule); ++array) {
        float* const first = (array == 0   ? global.weights
                              : array == 1 ? global.first_moments
                                           : global.second_moments) +
                             at;
        visit(array, place, first, place.column + 8 < columns ? first + 8 : nullptr);
      }
    }
  }
};

}  // namespace kernfit::mlp::gpu
