// This header is also read by the GPU's run-time compiler, so it includes nothing.
#pragma once

namespace kernfit {

/// `gelu` is the exact form, z·Φ(z).
enum class Activation { identity, relu, tanh, sigmoid, gelu, silu };

}  // namespace kernfit
