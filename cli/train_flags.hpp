#pragma once

#include "common.hpp"

namespace kernfit::cli {

// All but --folds, which means something else to `tune`.
void add_training_flags(Arguments& arguments, TrainOptions& options);

}  // namespace kernfit::cli
