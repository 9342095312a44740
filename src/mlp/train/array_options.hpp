// From the options of a NetTrainer to an engine's.
#pragma once

#include "kernfit/net.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp::arrays {

// The penalty is left at 0, as it depends on the rows' weights. Throws OptionError or InputError.
Method method_of(Architecture net, const NetData& data, const NetOptions& options, u64 earlier_steps);

}  // namespace kernfit::mlp::arrays
