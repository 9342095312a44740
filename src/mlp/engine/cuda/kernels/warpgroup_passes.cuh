// A team's work on one tile of rows.
//
// Hidden layers are worked out transposed, as units × rows. A product has 64 rows of sums and any number of columns,
// so a tile can then be as short as a small batch needs.
#pragma once

#include "mlp/engine/cuda/kernels/warpgroup_weights.cuh"

namespace kernfit::mlp::gpu {

// `Gradient` is told of each level and each layer as soon as it can use them:
//   values_ready<Level>(first row), deltas_ready<Level>(first row)
//   release_values()      before a strip of values is overwritten with its deltas, and a barrier of the warpgroup
template <class Config, class Gradient>
class TilePasses {
  using Team = TileTeam<Config>;
  static constexpr int rows = Team::rows;
  static constexpr int last_layer = Config::layers - 1;
  // A lane's part of a strip. Each eight are a square of rows.
  using Sums = float[rows / 2];
  static constexpr int planes = Config::plan.planes;
  using Square = SplitPair<planes>[4];

 public:
  // `first_row` counts within the batch.
  __device__ TilePasses(const Team& team, WeightSupply<Config>& weights, Gradient& gradient,
                        const Dropout<float>& dropout, int first_row)
      : team_(team), weights_(weights), gradient_(gradient), dropout_(dropout), first_row_(first_row) {}

  // Returns this thread's part of the loss.
  __device__ __forceinline__ float run() {
    gradient_.template values_ready<0>(first_row_);
    for_each_constant<last_layer>([&](auto index) {
      constexpr int layer = decltype(index)::value;
      team_.template for_own_strips<layer + 1>([&](int strip) { forward<layer>(strip); });
      team_.publish();
      gradient_.template values_ready<layer + 1>(first_row_);
    });
    float loss = 0;
#pragma unroll 1
    for (int top = team_.rank() * strip_width; top < rows; top += Team::size * strip_width) loss += score(top);
    for_each_constant<Config::layers>([&](auto from_top) {
      constexpr int layer = last_layer - decltype(from_top)::value;
      team_.publish();
      gradient_.template deltas_ready<layer + 1>(first_row_);
      if constexpr (layer > 0) team_.template for_own_strips<layer>([&](int strip) { backward<layer>(strip); });
    });
    return loss;
  }

 private:
  // This warp's 16 units of a strip, which it moves a square of rows at a time.
  template <int Level>
  class OwnUnits {
   public:
    __device__ OwnUnits(const Team& team, int strip)
        : first_(strip * strip_width + first_warp_row()),
          square_bytes_(2 * tile_of<Config, Level>().pitch(strip)),
          address_(shared_address(team.template values<Level>()) +
                   tile_of<Config, Level>().at(lane_index() / 16 * 8 + lane_index() % 8,
                                               first_ + lane_index() / 8 % 2 * 8)) {}

    __device__ bool exist() const {
      constexpr int columns = tile_of<Config, Level>().columns;
      return columns % strip_width == 0 || first_ < columns;
    }
    // Of a lane's sum of this number.
    __device__ int unit(int sum) const { return first_ + lane_row() + sum / 2 % 2 * 8; }

    // `number` counts the squares of rows. The slopes lie after the values.
    __device__ __forceinline__ void store(int number, const Square& pairs, bool are_slopes = false) const {
#pragma unroll
      for (int plane = 0; plane < planes; ++plane)
        store_transposed(address(number, plane, are_slopes),
                         {pairs[0][plane], pairs[1][plane], pairs[2][plane], pairs[3][plane]});
    }
    template <int Planes>
    __device__ __forceinline__ void load(int number, Square& pairs, bool are_slopes) const {
#pragma unroll
      for (int plane = 0; plane < Planes; ++plane) {
        const Quad<u32> loaded = load_matrices<4, true>(address(number, plane, are_slopes));
#pragma unroll
        for (int part = 0; part < 4; ++part) pairs[part][plane] = loaded[part];
      }
    }

   private:
    __device__ u32 address(int number, int plane, bool are_slopes) const {
      return address_ + number * square_bytes_ +
             (plane + (are_slopes ? planes : 0)) * tile_of<Config, Level>().plane_bytes();
    }

    int first_;
    int square_bytes_;
    u32 address_;
  };

  template <int Layer>
  __device__ __forceinline__ void forward(int strip) {
    const OwnUnits<Layer + 1> own(team_, strip);
    const float biases[]{weights_.template biases<Layer>()[own.unit(0)],
                         weights_.template biases<Layer>()[own.unit(2)]};
    Sums sums;
    weights_.template multiply<Layer, Direction::forward>(sums, strip, team_);
    if (!own.exist()) return;
#pragma unroll
    for (int number = 0; number < rows / square; ++number) {
      Square values;
      Square slopes;
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        const int at = 8 * number + 2 * part;
        const Pair<float> pair{sums[at] + biases[part % 2], sums[at + 1] + biases[part % 2]};
        const auto activated = [&](int i) {
          return activate_units<Config>(Pack<float, 1>{pair[i]}, dropout_, Layer,
                                        first_row_ + at / 4 * 8 + lane_column() + i, own.unit(at));
        };
        const Sloped<Pack<float, 1>> units[]{activated(0), activated(1)};
        values[part] = split_pair<planes>(units[0].value[0], units[1].value[0]);
        if constexpr (planes == 1 && is_relu<Config> && !Config::has_dropout)
          values[part] = {pack_ramps(pair[0], pair[1])};
        slopes[part] = split_pair<planes>(units[0].slope[0], units[1].slope[0]);
      }
      own.store(number, values);
      if constexpr (!is_relu<Config>) own.store(number, slopes, true);
    }
  }

  // The last layer is narrow, so it is not transposed: four lanes then share each row's loss.
  __device__ __forceinline__ float score(int top) {
    constexpr int columns = KERNFIT_LAYOUT(product_columns(last_layer));
    float logits[columns / 2];
    run_products(logits, [&] {
      for_each_constant<tile_of<Config, last_layer>().strips()>([&](auto piece) {
        constexpr int k = decltype(piece)::value;
        start_product<columns, tile_of<Config, last_layer>().width(k), (k > 0)>(
            logits, team_.template factor<last_layer, Terms::along_rows>(k, top),
            weights_.template factor<last_layer, Terms::down_columns>(0, k * strip_width));
      });
    });
    if (top + first_warp_row() >= rows) return 0;
    const int row = top + first_warp_row() + lane_row();
    return score_row_of<columns>(logits, row) + score_row_of<columns>(logits + 2, row + 8);
  }

  // The row has the first two of each four logits.
  template <int Columns>
  __device__ __forceinline__ float score_row_of(const float* logits, int row) const {
    constexpr StripMatrix outputs = tile_of<Config, Config::layers>();
    float deltas[outputs.columns / 4] = {};
    const auto for_each_output = [&](const auto& visit) {
#pragma unroll
      for (int at = 0; at < Columns / 4; ++at) {
        const int output = at / 2 * 8 + lane_column() + at % 2;
        if (output < Config::outputs)
          visit(output, logits[at / 2 * 4 + at % 2] + weights_.template biases<last_layer>()[output], at);
      }
    };
    const float loss = score_predictions<Config, 4>(for_each_output, team_.labels(row),
                                                    [&](int at, float delta) { deltas[at] = delta; });
#pragma unroll
    for (int part = 0; part < outputs.columns / 8; ++part) {
      store_split<planes>(team_.template values<Config::layers>() + outputs.at(row, 8 * part + lane_column()),
                          outputs.plane_bytes(), Pair<float>{deltas[2 * part], deltas[2 * part + 1]});
    }
    return loss;
  }

  // The deltas of the layer's inputs take the place of their values.
  template <int Layer>
  __device__ __forceinline__ void backward(int strip) {
    Sums sums;
    weights_.template multiply<Layer, Direction::backward>(sums, strip, team_);
    gradient_.release_values();
    sync_warpgroup();
    const OwnUnits<Layer> own(team_, strip);
    if (!own.exist()) return;
    const float gain = Config::has_dropout ? dropout_.gain() : 1;
    // ReLU's slope is the sign of its value's first plane.
    Square stored[rows / square];
#pragma unroll
    for (int number = 0; number < rows / square; ++number)
      own.template load<is_relu<Config> ? 1 : planes>(number, stored[number], !is_relu<Config>);
#pragma unroll
    for (int number = 0; number < rows / square; ++number) {
      Square deltas;
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        const float* const pair = sums + 8 * number + 2 * part;
        const Pair<float> slopes = is_relu<Config> ? Pair<float>{gain, gain} : join_pair(stored[number][part]);
        deltas[part] = split_pair<planes>(pair[0] * slopes[0], pair[1] * slopes[1]);
#pragma unroll
        for (int plane = 0; is_relu<Config> && plane < planes; ++plane)
          deltas[part][plane] &= are_positive<planes>(stored[number][part][0]);
      }
      own.store(number, deltas);
    }
  }

  const Team& team_;
  WeightSupply<Config>& weights_;
  Gradient& gradient_;
  const Dropout<float>& dropout_;
  int first_row_;
};

}  // namespace kernfit::mlp::gpu
