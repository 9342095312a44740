// Why fp16 operands could spoil training, or nothing if they should not. The overflows that these cannot foresee show
// as a divergence, after which the net is trained again in f32.
#pragma once

#include <string>

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

std::string half_precision_risk(const Problem& problem, const InputTransform& transform);
std::string half_precision_risk(const Architecture& net);
// The same judgement, on rows as the net sees them.
bool suits_half_precision(const Architecture& net, std::span<const float> inputs, std::span<const float> labels);

}  // namespace kernfit::mlp
