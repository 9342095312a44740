// Plan 1: one warp trains a net with one hidden layer. Each lane keeps a few hidden units, with all their weights, in
// registers. The only exchange in a step is the sum over lanes for each output.
//
// Config adds `batch`.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class WarpTrainer {
  using Real = typename Config::Real;
  static constexpr int inputs = Config::sizes[0];
  static constexpr int hidden = Config::sizes[1];
  static constexpr int outputs = Config::outputs;
  static constexpr int units = divide_up(hidden, warp_size);
  static constexpr int labels = labels_per_row<Config>;

  // A lane's parameters: for each of its units the input weights, bias and output weights; then the output biases,
  // which every lane keeps a copy of.
  static constexpr int per_unit = inputs + 1 + outputs;
  static constexpr int count = units * per_unit + outputs;
  __device__ static constexpr int input_weight(int unit, int input) { return unit * per_unit + input; }
  __device__ static constexpr int hidden_bias(int unit) { return unit * per_unit + inputs; }
  __device__ static constexpr int output_weight(int unit, int output) { return hidden_bias(unit) + 1 + output; }
  __device__ static constexpr int output_bias(int output) { return units * per_unit + output; }
  __device__ static constexpr bool is_bias(int i) { return i >= output_bias(0) || i % per_unit == inputs; }
  __device__ static int unit_number(int unit) { return unit * warp_size + lane_index(); }

  // A sample, and the scale of the step that it belongs to.
  struct Row {
    Real x[inputs];
    Real y[labels];
    StepScale<Real> scale;
  };

 public:
  __device__ explicit WarpTrainer(const TrainArguments<Real>& arguments)
      : arguments_(arguments), optimizer_(arguments.constants) {}

  __device__ void run() {
    const StatePointers<Real>& state = arguments_.state;
    for_each_stored([&](int i, int at) {
      weights_[i] = state.weights[at];
      first_[i] = state.first_moments[at];
      second_[i] = state.second_moments[at];
    });

    // The lanes fetch 32 rows at once, a group ahead.
    double loss = 0;
    Row coming = fetch(0);
    for (int group = 0; group < slots(); group += warp_size) {
      const Row held = coming;
      coming = fetch(group + warp_size);
      loss += train_group(held, group);
    }

    for_each_stored([&](int i, int at) {
      if (i >= output_bias(0) && lane_index() != 0) return;
      state.weights[at] = weights_[i];
      state.first_moments[at] = first_[i];
      state.second_moments[at] = second_[i];
    });
    if (lane_index() == 0) arguments_.losses[0] = loss;
  }

 private:
  __device__ int slots() const { return static_cast<int>(arguments_.steps.range.batches) * Config::batch; }

  // Calls `visit(i, place in Layout)` for this lane's parameters.
  template <class Visit>
  __device__ __forceinline__ void for_each_stored(const Visit& visit) {
    constexpr int output_weights = Layout{Config::sizes, 2}.weights(1);
    constexpr int hidden_biases = Layout{Config::sizes, 2}.biases(0);
    constexpr int output_biases = Layout{Config::sizes, 2}.biases(1);
#pragma unroll
    for (int unit = 0; unit < units; ++unit) {
      const int number = unit_number(unit);
      if (number >= hidden) continue;
#pragma unroll
      for (int k = 0; k < inputs; ++k) visit(input_weight(unit, k), k * padded(hidden) + number);
      visit(hidden_bias(unit), hidden_biases + number);
#pragma unroll
      for (int j = 0; j < outputs; ++j) visit(output_weight(unit, j), output_weights + number * padded(outputs) + j);
    }
#pragma unroll
    for (int j = 0; j < outputs; ++j) visit(output_bias(j), output_biases + j);
  }

  __device__ Row fetch(int group) const {
    const StepPlan<Real>& steps = arguments_.steps;
    const int slot = group + lane_index();
    if (slot >= slots()) return {};
    Row row{.scale = steps.scales[slot / Config::batch]};
#pragma unroll
    for (int k = 0; k < inputs; ++k) row.x[k] = static_cast<const Real*>(steps.slots.inputs)[slot * padded(inputs) + k];
#pragma unroll
    for (int j = 0; j < labels; ++j) row.y[j] = steps.slots.labels[slot * labels + j];
    return row;
  }

  __device__ static Row broadcast(Row row, int lane) {
    const auto take = [&](Real& value) { value = __shfl_sync(all_lanes, value, lane); };
#pragma unroll
    for (Real& value : row.x) take(value);
#pragma unroll
    for (Real& value : row.y) take(value);
    take(row.scale.step_size);
    take(row.scale.per_row);
    return row;
  }

  __device__ Real train_group(const Row& held, int group) {
    const int rows = lesser(warp_size, slots() - group);
    Real loss = 0;
    Row next = broadcast(held, 0);
#pragma unroll 4
    for (int lane = 0; lane < rows; ++lane) {
      const Row row = next;
      next = broadcast(held, lane + 1);
      const int row_in_batch = (group + lane) % Config::batch;
      loss += add_gradient(row, (group + lane) / Config::batch, row_in_batch);
      if (row_in_batch + 1 < Config::batch) continue;
      optimizer_.begin_step(row.scale);
#pragma unroll
      for (int i = 0; i < count; ++i) {
        optimizer_.update(Config::rule, !is_bias(i), sums_[i], weights_[i], first_[i], second_[i]);
      }
    }
    return loss;
  }

  // One row forward and backward. Returns its loss.
  __device__ __forceinline__ Real add_gradient(const Row& row, int step, int row_in_batch) {
    const Dropout<Real> dropout(arguments_.steps.run, arguments_.steps.range.first_step(arguments_.steps.run) + step);
    Sloped<Pack<Real, 1>> activated[units];
#pragma unroll
    for (int unit = 0; unit < units; ++unit) {
      Pack<Real, 1> sum{weights_[hidden_bias(unit)]};
#pragma unroll
      for (int k = 0; k < inputs; ++k) sum[0] += weights_[input_weight(unit, k)] * row.x[k];
      activated[unit] = activate_units<Config>(sum, dropout, 0, row_in_batch, unit_number(unit));
    }

    Real logits[outputs];
#pragma unroll
    for (int j = 0; j < outputs; ++j) {
      Real sum = lane_index() == 0 ? weights_[output_bias(j)] : 0;
#pragma unroll
      for (int unit = 0; unit < units; ++unit) sum += weights_[output_weight(unit, j)] * activated[unit].value[0];
      logits[j] = sum_lanes<warp_size>(sum);
    }
    Real deltas[outputs];
    const Real loss = score_row<Config, 1>(logits, row.y, [&](int j, Real delta) { deltas[j] = delta; });

    const auto add = [&](int i, Real term) { sums_[i] = row_in_batch == 0 ? term : sums_[i] + term; };
#pragma unroll
    for (int j = 0; j < outputs; ++j) add(output_bias(j), deltas[j]);
#pragma unroll
    for (int unit = 0; unit < units; ++unit) {
      // A lane's spare units keep weights of zero.
      const Real value = unit_number(unit) < hidden ? activated[unit].value[0] : 0;
      Real delta = deltas[0] * (weights_[output_weight(unit, 0)] * activated[unit].slope[0]);
#pragma unroll
      for (int j = 1; j < outputs; ++j)
        delta += deltas[j] * (weights_[output_weight(unit, j)] * activated[unit].slope[0]);
#pragma unroll
      for (int j = 0; j < outputs; ++j) add(output_weight(unit, j), deltas[j] * value);
#pragma unroll
      for (int k = 0; k < inputs; ++k) add(input_weight(unit, k), delta * row.x[k]);
      add(hidden_bias(unit), delta);
    }
    return loss;
  }

  const TrainArguments<Real>& arguments_;
  Updater<Real> optimizer_;
  Real weights_[count] = {};
  Real first_[count] = {};
  Real second_[count] = {};
  Real sums_[count] = {};
};

}  // namespace kernfit::mlp::gpu
