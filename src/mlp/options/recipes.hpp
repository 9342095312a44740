#pragma once

#include "mlp/options/settings.hpp"

namespace kernfit::mlp {

// The options, with whatever is unset taken from each of their recipe's candidates. Nothing is checked.
std::vector<NamedSettings> apply_recipe(const TrainOptions& options, const TableSize& size);

}  // namespace kernfit::mlp
