#pragma once

#include <optional>
#include <string>

#include "mlp/net.hpp"

namespace kernfit::mlp {

// Why fp16 operands could spoil training on these samples, if they could. The overflows that this cannot foresee show
// as a divergence, after which the job runs again in f32.
std::optional<std::string> half_precision_risk(const Architecture& net, const Samples<float>& samples);

}  // namespace kernfit::mlp
