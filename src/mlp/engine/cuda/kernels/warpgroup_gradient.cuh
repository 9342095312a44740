// A gradient that is small enough for each team to sum in its registers, through all its tiles of a step.
#pragma once

#include "mlp/engine/cuda/kernels/state.cuh"
#include "mlp/engine/cuda/kernels/warpgroup_team.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class RegisterGradient {
  using Team = TileTeam<Config>;
  static constexpr int count = warpgroup_layout<Config>().first_sum(Config::layers);

 public:
  // Each block leaves one.
  static constexpr int partial_gradients = Config::plan.blocks;

  __device__ RegisterGradient(const Team& team, const TrainArguments<float>& arguments)
      : team_(team), state_(arguments.state) {}

  __device__ __forceinline__ void begin_step() {
#pragma unroll
    for (int at = 0; at < count; ++at) sums_[at] = 0;
  }

  __device__ void release_tile() const {}
  __device__ void release_values() const {}

  template <int>
  __device__ void values_ready(int) const {}

  template <int Level>
  __device__ __forceinline__ void deltas_ready(int) {
    constexpr int layer = Level - 1;
    run_products(sums_, [&] {
      for_own_weights<layer>([&]<int Columns>(float* sums, int strip, int output_strip) {
        start_product<Columns, Team::rows>(sums, strip_of<layer>(strip), strip_of<Level>(output_strip));
      });
      for_own_biases<layer>(
          [&](float* sums, int strip) { start_bias_product<Team::rows>(sums, strip_of<Level>(strip)); });
    });
  }

  // Shared memory is free afterwards.
  __device__ __forceinline__ void finish_step(GridBarrier&, StepUpdater<Config>&) {
    if constexpr (Config::plan.teams > 1) join_teams();
    if (team_.number() == 0) for_each_constant<Config::layers>([&](auto layer) { send<decltype(layer)::value>(); });
    __syncthreads();
  }

 private:
  // A warpgroup that has no strip in the last round repeats another's, as a branch would stall the products.
  template <int Level>
  __device__ __forceinline__ auto strip_of(int strip) const {
    return team_.template factor<Level, Terms::down_columns>(lesser(strip, tile_of<Config, Level>().strips() - 1));
  }

  // Calls `visit<columns>(sums, strip of inputs, strip of outputs)`.
  template <int Layer, class Visit>
  __device__ __forceinline__ void for_own_weights(const Visit& visit) {
    constexpr int columns = KERNFIT_LAYOUT(product_columns(Layer));
#pragma unroll
    for (int round = 0; round < KERNFIT_LAYOUT(rounds(Layer)); ++round) {
      for_each_constant<divide_up(columns, strip_width)>([&](auto across) {
        constexpr int left = decltype(across)::value * strip_width;
        visit.template operator()<lesser(strip_width, columns - left)>(
            sums_ + KERNFIT_LAYOUT(first_sum(Layer)) + (round * columns + left) / 2, round * Team::size + team_.rank(),
            decltype(across)::value);
      });
    }
  }

  // Calls `visit(sums, strip of outputs)`.
  template <int Layer, class Visit>
  __device__ __forceinline__ void for_own_biases(const Visit& visit) {
    constexpr int rounds = KERNFIT_LAYOUT(rounds(Layer + 1));
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      visit(sums_ + KERNFIT_LAYOUT(first_sum(Layer + 1)) - 4 * (rounds - round), round * Team::size + team_.rank());
    }
  }

  // Into the first team's sums.
  __device__ __forceinline__ void join_teams() {
    const auto place = [](int team, int at) {
      return shared_memory<float>(KERNFIT_LAYOUT(image())) + ((team - 1) * count + at) * Team::threads +
             4 * Team::thread();
    };
    __syncthreads();
    if (team_.number() > 0) {
#pragma unroll
      for (int at = 0; at < count; at += 4)
        store_as(place(team_.number(), at), Quad<float>{sums_[at], sums_[at + 1], sums_[at + 2], sums_[at + 3]});
    }
    __syncthreads();
    if (team_.number() > 0) return;
#pragma unroll
    for (int at = 0; at < count * (Config::plan.teams - 1); at += 4) {
      const Quad<float> more = load_as<float, 4>(place(1, at));
#pragma unroll
      for (int i = 0; i < 4; ++i) sums_[at % count + i] += more[i];
    }
  }

  template <int Layer>
  __device__ __forceinline__ void send() {
    constexpr int inputs = Config::sizes[Layer];
    constexpr int columns = padded(Config::sizes[Layer + 1]);
    float* const partial = in_global_memory(state_.partial_gradients) + block_index() * KERNFIT_LAYOUT(net.count());
    for_own_weights<Layer>([&]<int Columns>(const float* sums, int strip, int output_strip) {
#pragma unroll
      for (int at = 0; at < Columns / 2; at += 2) {
        const int input = strip * strip_width + first_warp_row() + lane_row() + at / 2 % 2 * 8;
        const int left = output_strip * strip_width + at / 4 * 8;
        if (input < inputs && left < columns) {
          store_as(partial + KERNFIT_LAYOUT(net.weights(Layer)) + input * columns + left + lane_column(),
                   Pair<float>{sums[at], sums[at + 1]});
        }
      }
    });
    for_own_biases<Layer>([&](const float* sums, int strip) {
    // Each column of the product has the same sums.
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int output = strip * strip_width + first_warp_row() + lane_row() + 8 * half;
        if (lane_column() == 0 && output < columns)
          partial[KERNFIT_LAYOUT(net.biases(Layer)) + output] = sums[2 * half];
      }
    });
  }

  const Team& team_;
  const StatePointers<float>& state_;
  float sums_[count];
};

}  // namespace kernfit::mlp::gpu
