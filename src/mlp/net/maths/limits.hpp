#pragma once

#include "core/portable.hpp"

namespace kernfit::mlp {

// The GPU's kernels are passed a description of each layer as an argument, and arguments hold 4 KB.
constexpr int max_layers = 128;
// With padding, every index into the weights still fits an int.
constexpr u64 max_parameters = 1U << 27;
// With padding, every row number still fits an int.
constexpr u64 max_rows = 2'000'000'000;

}  // namespace kernfit::mlp
