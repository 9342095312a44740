// The master weights and their moments, four neighbours at a time.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"

namespace kernfit::mlp::gpu {

// One thread's optimiser, which also keeps its part of the loss.
template <class Config>
class StepUpdater : public Updater<typename Config::Real> {
  using Real = typename Config::Real;

 public:
  __device__ explicit StepUpdater(const UpdateConstants<Real>& constants) : Updater<Real>(constants) {}

  __device__ __forceinline__ void update(Rule rule, bool penalised, Real sum, Real& weight, Real& first, Real& second) {
    if (Config::reports_objective && penalised) step_squares_ += weight * weight;
    Updater<Real>::update(rule, penalised, sum, weight, first, second);
  }

  __device__ __forceinline__ void add_loss(Real loss) {
    if constexpr (Config::reports_objective) {
      step_loss_ += loss;
    } else {
      loss_ += loss;
    }
  }

  __device__ __forceinline__ void end_step(const StepPlan<Real>& steps, u32 step) {
    if constexpr (Config::reports_objective) {
      loss_ += step_objective(steps.run, steps.range.first_batch + step, steps.scales[step], step_loss_, step_squares_);
      step_loss_ = step_squares_ = 0;
    }
  }

  __device__ double loss() const { return loss_; }

 private:
  Real step_loss_ = 0;
  Real step_squares_ = 0;
  double loss_ = 0;
};

template <class Config>
struct QuadState {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;

  Quad<Real> weights;
  Quad<Real> first;
  Quad<Real> second;

  // `at` is a place in `Layout`.
  __device__ void load(const StatePointers<Real>& state, int at) {
    weights = load_as<Real, 4>(state.weights + at);
    if constexpr (moment_count(Config::rule) > 0) first = load_as<Real, 4>(state.first_moments + at);
    if constexpr (moment_count(Config::rule) > 1) second = load_as<Real, 4>(state.second_moments + at);
  }

  __device__ void store(const StatePointers<Real>& state, int at) const {
    store_as(state.weights + at, weights);
    if constexpr (is_half<Operand>) store_as(static_cast<Operand*>(state.operands) + at, weights);
    if constexpr (moment_count(Config::rule) > 0) store_as(state.first_moments + at, first);
    if constexpr (moment_count(Config::rule) > 1) store_as(state.second_moments + at, second);
  }

  template <int Count = 4, class Optimizer>
  __device__ void update(Optimizer& optimizer, bool penalised, const Quad<Real>& sums) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      optimizer.update(Config::rule, penalised, sums[i] * (1 / delta_gain<Config>), weights[i], first[i], second[i]);
    }
  }
};

// For `apply_partial_gradients`: as many as still let a block take all its quads at once.
__device__ constexpr int lanes_per_quad(int count, int parts, int blocks, int threads) {
  const int quads = divide_up(count / 4, blocks);
  int lanes = 1;
  while (2 * lanes <= lesser(16, parts / 4) && 2 * lanes * quads <= threads) lanes *= 2;
  return lanes;
}

struct NoMoreCopies {
  template <class Weights>
  __device__ void operator()(int, const Weights&) const {}
};

// The whole grid adds up `Parts` partial gradients of `count` numbers each, and applies them. `Lanes` lanes share each
// quad, so that many loads are in flight even for a small net. `copy(place, weights)` is given the new weights.
template <class Config, int Parts, int Lanes, class Real, class Copy = NoMoreCopies>
__device__ void apply_partial_gradients(const StatePointers<Real>& state, StepUpdater<Config>& optimizer, int count,
                                        int first_bias, const Copy& copy = {}) {
  const int quads_per_block = static_cast<int>(blockDim.x) / Lanes;
  const int share = divide_up(count / 4, block_count());
  const int end = lesser(count / 4, (block_index() + 1) * share);
  for (int quad = block_index() * share + thread_index() / Lanes; quad < end; quad += quads_per_block) {
    const bool is_owner = lane_index() % Lanes == 0;
    QuadState<Config> own;
    if (is_owner) own.load(state, 4 * quad);
    Quad<Real> sums{};
#pragma unroll
    for (int round = 0; round < divide_up(Parts, Lanes); ++round) {
      const int part = round * Lanes + lane_index() % Lanes;
      if (part < Parts) sums += load_as<Real, 4>(state.partial_gradients + static_cast<u64>(part) * count + 4 * quad);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] = sum_lanes<Lanes>(sums[i]);
    if (!is_owner) continue;
    own.update(optimizer, 4 * quad < first_bias, sums);
    own.store(state, 4 * quad);
    copy(4 * quad, own.weights);
  }
}

}  // namespace kernfit::mlp::gpu
