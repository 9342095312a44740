// The chained plan's gradient of one layer, which goes from the product's sums straight to the optimiser.
#pragma once

#include "mlp/engine/cuda/kernels/chained_memory.cuh"
#include "mlp/engine/cuda/kernels/state.cuh"
#include "mlp/engine/cuda/kernels/warp_tiles.cuh"

namespace kernfit::mlp::gpu {

// The optimiser is built anew from this for each layer, so that it holds no registers during the passes.
struct StepUpdate {
  const TrainArguments<float>& arguments;
  StepScale<float> scale;
  // Counts the step's chunks. The last of them changes the weights.
  int part;
};

template <class Config, int Index>
class LayerGradient {
  using Layer = ChainedLayer<Config, Index>;
  using In = typename Layer::In;
  using Out = typename Layer::Out;
  static constexpr int moments = moment_count(Config::rule);

 public:
  __device__ explicit LayerGradient(const StepUpdate& update)
      : state_(update.arguments.state),
        optimizer_(update.arguments.constants),
        is_first_(update.part == 0),
        is_last_(update.part + 1 == Config::chunks_per_step) {
    optimizer_.begin_step(update.scale);
  }

  // The level above must hold its deltas.
  __device__ __forceinline__ void run() const {
    const typename In::Transposed inputs{In::buffer()};
    const typename Out::OverRows deltas{Out::buffer()};
    // Hidden from the compiler, which would otherwise work out every tile's addresses before the first step, and spill
    // them.
    u32 next_warp = 0;
    asm volatile("" : "+r"(next_warp));
    for_each_tile<Config, In::size, Out::size>(next_warp, [&](auto& sums, int top, int left) {
      sums.template add_product<Config::chunk_rows>(inputs.from(top), deltas.from(left));
      take<In::size + 1>(sums, top, left);
    });
    if constexpr (!Layer::has_spare_input) {
      for_each_tile<Config, 1, Out::size>(next_warp, [&](auto& sums, int, int left) {
        sums.template add_product<Config::chunk_rows>(Ones<Half>(), deltas.from(left));
        take<1>(sums, In::size, left);
      });
    }
  }

 private:
  // No more than `Rows` of the sums' rows count. From global memory, several quads' state is fetched at a time.
  template <int Rows, class Sums>
  __device__ __forceinline__ void take(Sums& sums, int top, int left) const {
    constexpr int at_once = Config::has_state_on_chip ? 1 : Config::threads > 256 ? 2 : 4;
    constexpr int bands = lesser(2 * Sums::squares_down, divide_up(Rows, 8));
    constexpr int quads = bands * Sums::squares_across;
    const auto place_of = [&](int quad) {
      return QuadPlace{top + quad % bands * 8 + lane_row(), left + quad / bands * square + lane_column()};
    };
#pragma unroll
    for (int first = 0; first < quads; first += at_once) {
      QuadState<Config> states[at_once] = {};
#pragma unroll
      for (int quad = first; quad < lesser(first + at_once, quads); ++quad) {
        if (is_last_ && Layer::holds(place_of(quad))) fetch(place_of(quad), states[quad % at_once]);
      }
#pragma unroll
      for (int quad = first; quad < lesser(first + at_once, quads); ++quad) {
        const Pair<float> low = sums.pair(quad % bands, quad / bands * 2);
        const Pair<float> high = Layer::halves == 2 ? sums.pair(quad % bands, quad / bands * 2 + 1) : Pair<float>{};
        if (Layer::holds(place_of(quad)))
          apply(place_of(quad), {low[0], low[1], high[0], high[1]}, states[quad % at_once]);
      }
    }
  }

  __device__ __forceinline__ void fetch(QuadPlace place, QuadState<Config>& quad) const {
    quad.weights = Layer::state(state_, 0, place);
    if constexpr (moments > 0) quad.first = Layer::state(state_, 1, place);
    if constexpr (moments > 1) quad.second = Layer::state(state_, 2, place);
  }

  __device__ __forceinline__ void apply(QuadPlace place, Quad<float> gradient, QuadState<Config>& quad) const {
    if constexpr (Config::chunks_per_step > 1) {
      Quad<float>& so_far = Layer::state(state_, moments + 1, place);
      if (!is_first_) gradient += load_as<float, 4>(so_far.items);
      if (!is_last_) return store_as(so_far.items, gradient);
    }
    quad.template update<2 * Layer::halves>(optimizer_, place.row < In::size, gradient);
    Layer::publish(place, quad.weights);
    Layer::state(state_, 0, place) = quad.weights;
    if constexpr (moments > 0) Layer::state(state_, 1, place) = quad.first;
    if constexpr (moments > 1) Layer::state(state_, 2, place) = quad.second;
  }

  StatePointers<float> state_;
  Updater<float> optimizer_;
  bool is_first_;
  bool is_last_;
};

}  // namespace kernfit::mlp::gpu
