// How long a job should take on each kind of device, for `--device auto`. The rates are round figures from
// docs/performance.md, and err towards the CPU for a card slower than those.
#pragma once

#include "mlp/engine/engine.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

struct Run {
  const Method& method;
  Precision precision;
  double epochs;
};

// For nets that train side by side.
TimeEstimate estimate_training(const std::vector<Run>& runs, int threads);
TimeEstimate estimate_prediction(const Architecture& net, std::size_t rows, bool is_f64, int threads);

}  // namespace kernfit::mlp
