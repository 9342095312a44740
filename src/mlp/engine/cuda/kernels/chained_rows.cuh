// The chained plan's passes: one warp takes its rows of a chunk through a layer, from registers to registers.
#pragma once

#include "mlp/engine/cuda/kernels/chained_memory.cuh"
#include "runtime/cuda/device/strip.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class WarpRows {
  static constexpr int down = Config::strips;
  static constexpr int height = down * square;
  // A layer's columns are worked out this many squares at a time, which bounds the registers that hold sums.
  static constexpr int group = 2 / down;

 public:
  template <int Level>
  using Rows = Strip<down, ChainedLevel<Config, Level>::size>;

  // This warp's part of a chunk. Chunks are numbered through the whole step range.
  class Arrival {
   public:
    __device__ __forceinline__ Arrival(const StepPlan<float>& steps, u32 chunk) {
      if (!has_rows() || chunk >= steps.range.batches * Config::chunks_per_step) return;
      const u64 slot = chunk * Config::chunk_rows + top();
      inputs_.fetch(in_global_memory(static_cast<const Half*>(steps.slots.inputs)) + slot * columns);
      labels_.fetch(in_global_memory(steps.slots.labels) + slot * labels);
    }

    __device__ __forceinline__ void settle() const {
      inputs_.put(own_rows<0>(0));
      labels_.put(chained_labels<Config>() + top() * labels);
      __syncwarp();
      if constexpr (ChainedLayer<Config, 0>::has_spare_input) {
        using Inputs = ChainedLevel<Config, 0>;
        if (lane_index() < height) own_rows<0>(0)[lane_index() * Inputs::stride + Inputs::size] = {half_one};
        __syncwarp();
      }
    }

   private:
    static constexpr int columns = padded(ChainedLevel<Config, 0>::size);
    static constexpr int labels = labels_per_row<Config>;
    RowsInFlight<Half, down * square, columns, ChainedLevel<Config, 0>::stride> inputs_;
    RowsInFlight<float, 1, down * square * labels, 0> labels_;
  };

  // `first_row` is the chunk's, within the batch.
  __device__ WarpRows(const Dropout<float>& dropout, int first_row) : dropout_(dropout), first_row_(first_row) {}

  __device__ static bool has_rows() {
    return Config::threads / warp_size * height == Config::chunk_rows || top() < Config::chunk_rows;
  }

  // Returns the last layer's inputs, and leaves each level's values in shared memory.
  __device__ __forceinline__ Rows<Config::layers - 1> forward() const {
    Rows<0> inputs;
    inputs.template load<ChainedLevel<Config, 0>::stride>(own_rows<0>(0));
    return forward_from<0>(inputs);
  }

  // Returns the outputs' deltas, and adds this lane's part to `loss`. Four lanes share each row.
  __device__ __forceinline__ Rows<Config::layers> score(const Rows<Config::layers - 1>& inputs, float& loss) const {
    constexpr int parts = divide_up(Config::outputs, 8);
    WarpSums<float, down, Rows<Config::layers>::across> logits;
    sum_inputs<Config::layers - 1>(inputs, 0, logits);
    Rows<Config::layers> deltas;
#pragma unroll
    for (int i = 0; i < 2 * down; ++i) {
      const auto for_each_output = [&](const auto& visit) {
#pragma unroll
        for (int place = 0; place < 2 * parts; ++place) {
          const int output = place / 2 * 8 + lane_column() + place % 2;
          if (output < Config::outputs) visit(output, logits.pair(i, place / 2)[place % 2], place);
        }
      };
      const float* labels = chained_labels<Config>() + (top() + 8 * i + lane_row()) * labels_per_row<Config>;
      float own[2 * parts] = {};
      loss +=
          score_predictions<Config, 4>(for_each_output, labels, [&](int place, float delta) { own[place] = delta; });
#pragma unroll
      for (int j = 0; j < parts; ++j) deltas.pair(i, j) = pack_halves(own[2 * j], own[2 * j + 1]);
    }
    __syncwarp();  // The lanes' values and slopes are read back by the whole warp.
    return deltas;
  }

  // From the deltas of layer `Index`'s outputs to those of its inputs. The last layer's `values` are still at hand.
  template <int Index>
  __device__ __forceinline__ Rows<Index> backward(const Rows<Index + 1>& deltas, const Rows<Index>& values) const {
    using Layer = ChainedLayer<Config, Index>;
    const typename Layer::Out::OverUnits weights{Layer::weights()};
    Rows<Index> below = by_groups<Index>([&](int left, auto& sums, auto& part) {
      deltas.multiply_into(sums, weights, left);
      // Only the plans with few warps have the registers to keep them.
      constexpr bool has_values = is_relu<Config> && Index + 1 == Config::layers && down > 1;
      if (!has_values) part.template load<Layer::In::stride>(own_rows<Index>(is_relu<Config> ? 0 : 1), left);
      for_each_part(sums, [&](int i, int j) {
        part.pair(i, j) = through_slopes(sums.pair(i, j), has_values ? values.pair(i, left / 8 + j) : part.pair(i, j));
      });
    });
    below.fill_spare_column(0);
    return below;
  }

  template <int Level>
  __device__ __forceinline__ static void store(const Rows<Level>& rows) {
    rows.template store<ChainedLevel<Config, Level>::stride>(own_rows<Level>(0));
  }

 private:
  __device__ static int top() { return warp_index() * height; }

  template <int Level>
  __device__ static Half* own_rows(int buffer) {
    return ChainedLevel<Config, Level>::buffer(buffer) + top() * ChainedLevel<Config, Level>::stride;
  }

  template <class Sums, class Visit>
  __device__ __forceinline__ static void for_each_part(const Sums&, const Visit& visit) {
#pragma unroll
    for (int at = 0; at < 4 * down * Sums::squares_across; ++at) visit(at % (2 * down), at / (2 * down));
  }

  // Calls `fill(first column, zeroed sums, part)` for each group of a level's columns, and joins the parts.
  template <int Level, class Fill>
  __device__ __forceinline__ static Rows<Level> by_groups(const Fill& fill) {
    Rows<Level> whole;
    for_each_constant<divide_up(Rows<Level>::across, group)>([&](auto number) {
      constexpr int first = decltype(number)::value * group;
      constexpr int count = lesser(group, Rows<Level>::across - first);
      WarpSums<float, down, count> sums;
      Strip<down, count * square> part;
      fill(first * square, sums, part);
      whole.insert(first, part);
    });
    return whole;
  }

  template <int Index, class Sums>
  __device__ __forceinline__ static void sum_inputs(const Rows<Index>& inputs, int left, Sums& sums) {
    using Layer = ChainedLayer<Config, Index>;
#pragma unroll
    for (int j = 0; j < 2 * Sums::squares_across && !Layer::has_spare_input; ++j) {
      const Pair<float> biases = load_as<float, 2>(Layer::biases() + left + 8 * j + lane_column());
#pragma unroll
      for (int i = 0; i < 2 * down; ++i) sums.pair(i, j) = biases;
    }
    inputs.multiply_into(sums, typename Layer::Out::OverRows{Layer::weights()}, left);
  }

  template <int Index>
  __device__ __forceinline__ Rows<Config::layers - 1> forward_from(const Rows<Index>& inputs) const {
    if constexpr (Index + 1 == Config::layers) {
      return inputs;
    } else {
      Rows<Index + 1> values = by_groups<Index + 1>([&](int left, auto& sums, auto& part) {
        sum_inputs<Index>(inputs, left, sums);
        auto slopes = part;
        for_each_part(sums, [&](int i, int j) {
          const auto units = activate_units<Config>(
              sums.pair(i, j), dropout_, Index, first_row_ + top() + 8 * i + lane_row(), left + 8 * j + lane_column());
          part.pair(i, j) = pack_halves(units.value[0], units.value[1]);
          slopes.pair(i, j) = pack_halves(units.slope[0], units.slope[1]);
        });
        if (!is_relu<Config>)
          slopes.template store<ChainedLevel<Config, Index + 1>::stride>(own_rows<Index + 1>(1), left);
      });
      values.fill_spare_column(half_one);
      store<Index + 1>(values);
      return forward_from<Index + 1>(values);
    }
  }

  // `stored` is two units' slopes or, for ReLU, their values.
  __device__ __forceinline__ u32 through_slopes(const Pair<float>& sums, u32 stored) const {
    if constexpr (is_relu<Config>) {
      const float gain = Config::has_dropout ? dropout_.gain() : 1;
      u32 is_open = 0;
      asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(is_open) : "r"(stored), "r"(0));
      return pack_halves(sums[0] * gain, sums[1] * gain) & is_open;
    } else {
      const Pair<float> slopes = unpack_halves(stored);
      return pack_halves(sums[0] * slopes[0], sums[1] * slopes[1]);
    }
  }

  const Dropout<float>& dropout_;
  int first_row_;
};

}  // namespace kernfit::mlp::gpu
