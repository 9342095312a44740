#pragma once

#include "arguments.hpp"
#include "kernfit/train.hpp"

namespace kernfit::cli {

// The flags that set the columns, the net and how it learns.
void add_training_flags(Arguments& arguments, TrainOptions& options);

}  // namespace kernfit::cli
