// Activations, written once for SIMD vectors on the CPU and scalars on the GPU.
#pragma once

#include "core/portable.hpp"
#include "kernfit/activation.hpp"

namespace kernfit::mlp {

constexpr int activation_count = static_cast<int>(Activation::silu) + 1;

// Each back end specialises this for its number types, with: of (a constant), select, is_nan, ramp (max(z, 0)), clamp,
// abs, floor, divide, sqrt, exp, log, log1p, tanh and erf.
template <class Value>
struct Math;

// A function's value at a point, and its derivative there.
template <class Value>
struct Sloped {
  Value value;
  Value slope;
};

template <class Value>
KERNFIT_INLINE Value sigmoid(Value z) {
  using M = Math<Value>;
  return M::divide(M::of(1), M::of(1) + M::exp(-z));
}

template <class Value>
KERNFIT_INLINE Sloped<Value> activate(Activation activation, Value z) {
  using M = Math<Value>;
  const Value one = M::of(1);
  switch (activation) {
    case Activation::identity: break;
    case Activation::relu: return {M::ramp(z), M::select(z > M::of(0), one, M::of(0))};
    case Activation::tanh: {
      const Value value = M::tanh(z);
      return {value, one - value * value};
    }
    case Activation::sigmoid: {
      const Value value = sigmoid(z);
      return {value, value * (one - value)};
    }
    case Activation::gelu: {
      const Value normal_cdf = M::of(0.5) * (one + M::erf(z * M::of(0.70710678118654752)));
      const Value normal_density = M::of(0.39894228040143268) * M::exp(M::of(-0.5) * z * z);
      return {z * normal_cdf, normal_cdf + z * normal_density};
    }
    case Activation::silu: {
      const Value gate = sigmoid(z);
      return {z * gate, gate * (one + z * (one - gate))};
    }
  }
  return {z, one};
}

}  // namespace kernfit::mlp
