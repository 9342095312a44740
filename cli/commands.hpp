#pragma once

#include "arguments.hpp"

namespace kernfit::cli {

Command devices_command();
Command train_command();
Command tune_command();
Command predict_command();
Command fit_command();
Command compare_command();
Command merge_command();
Command grid_command();
Command matmul_command();
Command dot_command();

}  // namespace kernfit::cli
