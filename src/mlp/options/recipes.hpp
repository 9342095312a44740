#pragma once

#include "mlp/options/settings.hpp"

namespace kernfit::mlp {

// The options, with whatever is unset taken from their recipe. Nothing is checked.
Settings apply_recipe(const TrainOptions& options, const TableSize& size);

}  // namespace kernfit::mlp
