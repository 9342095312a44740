// From the last layer's sums to what a net predicts.
#pragma once

#include <span>

#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

// Writes a number for each of the row-major `logits`. It works in f64, whatever the two types are.
template <class Logit, class Real>
void link_rows(const Architecture& net, std::span<const Logit> logits, Real* outputs);

}  // namespace kernfit::mlp
