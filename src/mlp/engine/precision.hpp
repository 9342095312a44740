// Whether fp16 operands suit a net and its numbers. The overflows that this cannot foresee show as a divergence, after
// which the epoch loop trains the net again in f32.
#pragma once

#include <string>

#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

struct ValueRange {
  double least;
  double most;
};

// As the net sees them. Categories and classes need no entry.
struct ValueRanges {
  std::vector<ValueRange> inputs;
  std::vector<ValueRange> targets;
  double largest_weight = 1;
};

// Why fp16 operands could spoil training, or nothing if they should not.
std::string half_precision_risk(const Architecture& net, const ValueRanges& ranges);

}  // namespace kernfit::mlp
