// A simulation's program as CUDA: the Machine of model/simulation/maths/functions.hpp.
#pragma once

#include <string>

#include "fit/model/simulation/program.hpp"

namespace kernfit::fitting::batch::gpu {

// Defines the struct `name`. `sources` has the kernels' slot for each of the program's parameters.
std::string machine_text(const std::string& name, const simulation::Program& program, const std::vector<int>& sources);

}  // namespace kernfit::fitting::batch::gpu
