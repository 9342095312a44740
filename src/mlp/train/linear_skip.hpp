// A net that starts as the best linear fit, so that a trend goes on beyond the data.
//
// ReLU, GELU and SiLU all have f(z) - f(-z) = z, so two units in each layer carry an output through unchanged. No
// kernel needs to know of the skip, and training may put those units to other use.
#pragma once

#include "mlp/data/folds.hpp"
#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

// It leaves `weights` alone if the net cannot hold a skip.
void add_linear_skip(const Problem& problem, const Fold& fold, const Architecture& net, Weights& weights);

}  // namespace kernfit::mlp
