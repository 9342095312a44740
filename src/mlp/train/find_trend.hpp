// Finds the features along which a trained model is straight, and what it lacks to go on so beyond their range.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/model/model_data.hpp"

namespace kernfit::mlp {

// It is empty unless the nets' outputs are the targets themselves.
Trend find_trend(const Problem& problem, const ModelData& model, u64 seed, int threads);

}  // namespace kernfit::mlp
