// The GPU's side of the shared maths, and the loss of one row.
//
// Kernels are templates on a Config, which the host generates. Every Config has the types Real and Operand and the
// constants activation, output_activation, objective, outputs and has_dropout. One for training also has rule,
// reports_objective, layers, sizes and its plan's own.
#pragma once

#include "mlp/engine/cuda/arguments.hpp"
#include "mlp/net/maths/losses.hpp"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::mlp {

template <class Real>
struct LibraryMath {
  __device__ static Real of(double constant) { return static_cast<Real>(constant); }
  __device__ static Real select(bool test, Real yes, Real no) { return test ? yes : no; }
  __device__ static bool is_nan(Real z) { return ::isnan(z); }
  __device__ static Real ramp(Real z) { return z < 0 ? 0 : z; }
  __device__ static Real clamp(Real z, Real low, Real high) { return ::fmin(::fmax(z, low), high); }
  __device__ static Real abs(Real z) { return ::fabs(z); }
  __device__ static Real floor(Real z) { return ::floor(z); }
  __device__ static Real divide(Real top, Real bottom) { return top / bottom; }
  __device__ static Real sqrt(Real z) { return ::sqrt(z); }
  __device__ static Real exp(Real z) { return ::exp(z); }
  __device__ static Real log(Real z) { return ::log(z); }
  __device__ static Real log1p(Real z) { return ::log1p(z); }
  __device__ static Real tanh(Real z) { return ::tanh(z); }
  __device__ static Real erf(Real z) { return ::erf(z); }
};

template <>
struct Math<double> : LibraryMath<double> {};

// The special-function unit's results are within a few units in the last place, and need no branch.
template <>
struct Math<float> : LibraryMath<float> {
  // A NaN is passed on, so that an overflow of fp16 shows in the loss.
  __device__ static float ramp(float z) {
    if constexpr (KERNFIT_CAPABILITY < 80) return LibraryMath::ramp(z);
    asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(z));
    return z;
  }
  __device__ static float divide(float top, float bottom) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(bottom));
    return top * bottom;
  }
  __device__ static float sqrt(float z) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(z));
    return z;
  }
  __device__ static float exp(float z) {
    constexpr float log2_e = 1.44269504F;
    z *= log2_e;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(z));
    return z;
  }
};

namespace gpu {

using namespace cuda;

// This block's net's arguments. In shared memory they cost no registers, and no barrier makes them slow to read.
template <class NetArguments>
__device__ __forceinline__ const NetArguments& own_arguments(const LaunchArguments<NetArguments>& launch) {
  __shared__ Bytes16 copy[argument_bytes / sizeof(Bytes16)];
  for (u32 word = threadIdx.x; word < sizeof(NetArguments) / sizeof(u32); word += blockDim.x) {
    reinterpret_cast<u32*>(copy)[word] = reinterpret_cast<const u32*>(launch.nets + blockIdx.y)[word];
  }
  __syncthreads();
  return *reinterpret_cast<const NetArguments*>(copy);
}

// Deltas are stored this many times too large, to keep small ones clear of fp16's underflow. An error of 1,000 standard
// deviations still fits.
template <class Config>
constexpr float delta_gain = is_half<typename Config::Operand> ? 64 : 1;

template <class Config>
constexpr int labels_per_row = label_count(Config::objective, Config::outputs);

// ReLU's slope can be read off its output, so it stores none.
template <class Config>
constexpr bool is_relu = Config::activation == Activation::relu;

// How many lanes share one row's loss.
template <class Config>
constexpr int lanes_per_row = Config::outputs > 64   ? 32
                              : Config::outputs > 16 ? 8
                              : Config::outputs > 2  ? 4
                                                     : 1;

// The outputs and slopes of neighbouring hidden units, from their sums.
template <class Config, class Real, int Count>
__device__ __forceinline__ Sloped<Pack<Real, Count>> activate_units(const Pack<Real, Count>& sums,
                                                                    const Dropout<Real>& dropout, int layer, int row,
                                                                    int first_unit) {
  Sloped<Pack<Real, Count>> units;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const Sloped<Real> unit = activate(Config::activation, sums[i]);
    const Real factor = Config::has_dropout ? dropout.factor(dropout.row_key(layer, row), first_unit + i) : 1;
    units.value[i] = unit.value * factor;
    units.slope[i] = unit.slope * factor;
  }
  return units;
}

// Writes a hidden layer's outputs, and leaves their slopes where `store_deltas` will look for them.
template <class Config, class Operand, class Real, int Count>
__device__ __forceinline__ void store_units(const Sloped<Pack<Real, Count>>& units, Operand* values, Operand* deltas) {
  store_as(values, units.value);
  if constexpr (!is_relu<Config>) store_as(deltas, units.slope);
}

// `sums` are the loss's derivatives by the units' outputs.
template <class Config, class Operand, class Real, int Count>
__device__ __forceinline__ void store_deltas(Pack<Real, Count> sums, const Dropout<Real>& dropout,
                                             const Operand* values, Operand* deltas) {
  const Pack<Real, Count> stored = load_as<Real, Count>(is_relu<Config> ? values : deltas);
  const Real gain = Config::has_dropout ? dropout.gain() : 1;
#pragma unroll
  for (int i = 0; i < Count; ++i)
    sums[i] = is_relu<Config> ? (stored[i] > 0 ? sums[i] * gain : 0) : sums[i] * stored[i];
  store_as(deltas, sums);
}

// A row without weight gives zero, even if its numbers are not finite.
template <class Config, class Real>
__device__ __forceinline__ Real weighted(Real value, const Real* labels) {
  const Real weight = labels[labels_per_row<Config> - 1];
  return weight > 0 ? value * weight : 0;
}

// One output's weighted loss and its delta, for any objective but softmax.
template <class Config, class Real>
__device__ __forceinline__ Sloped<Real> score_output(Real logit, const Real* labels, int output) {
  const Sloped<Real> loss = output_loss(Config::objective, Config::output_activation, logit, labels[output]);
  return {weighted<Config>(loss.value, labels), weighted<Config>(loss.slope * delta_gain<Config>, labels)};
}

// Called by `Lanes` neighbouring lanes, which share a row's outputs. `for_each_output(visit)` must call `visit(output,
// logit, place)` for this lane's. Each one's delta goes to `store(place, delta)`. Returns this lane's part of the row's
// weighted loss.
template <class Config, int Lanes, class Real, class ForEach, class Store>
__device__ __forceinline__ Real score_predictions(const ForEach& for_each_output, const Real* labels,
                                                  const Store& store) {
  using M = Math<Real>;
  Real loss = 0;
  if constexpr (Config::objective == Objective::softmax) {
    auto highest = static_cast<Real>(-1e38);
    for_each_output([&](int, Real logit, int) { highest = greater(highest, logit); });
    highest = combine_lanes<Lanes>(highest, [](Real a, Real b) { return greater(a, b); });
    Real total = 0;
    for_each_output([&](int, Real logit, int) { total += M::exp(logit - highest); });
    total = sum_lanes<Lanes>(total);
    const Real log_total = M::log(total);
    for_each_output([&](int label, Real logit, int place) {
      const bool is_true = static_cast<Real>(label) == labels[0];
      if (is_true) loss = weighted<Config>(log_total - (logit - highest), labels);
      const Real delta = M::divide(M::exp(logit - highest), total) - (is_true ? 1 : 0);
      store(place, weighted<Config>(delta * delta_gain<Config>, labels));
    });
  } else {
    for_each_output([&](int output, Real logit, int place) {
      const Sloped<Real> part = score_output<Config>(logit, labels, output);
      loss += part.value;
      store(place, part.slope);
    });
  }
  return loss;
}

// The same for logits in an array, where an output's place is its number.
template <class Config, int Lanes, class Real, class Store>
__device__ __forceinline__ Real score_row(const Real* logits, const Real* labels, const Store& store) {
  const auto for_each_output = [&](const auto& visit) {
#pragma unroll 16
    for (int round = 0; round < divide_up(Config::outputs, Lanes); ++round) {
      const int output = round * Lanes + lane_index() % Lanes;
      if (output < Config::outputs) visit(output, logits[output], output);
    }
  };
  return score_predictions<Config, Lanes>(for_each_output, labels, store);
}

}  // namespace gpu
}  // namespace kernfit::mlp
