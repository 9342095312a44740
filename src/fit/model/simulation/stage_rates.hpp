// The rates' routine for the CPU's explicit steps, where there are no slopes.
#pragma once

#include "fit/model/simulation/program.hpp"

namespace kernfit::fitting::simulation {

// A copy for each stage after the first, all of one length. Each reads its stage's argument and writes its rates where
// they lie, as a step waits on every value that passes through memory.
std::vector<Command> stage_rates_of(const Program& program);

}  // namespace kernfit::fitting::simulation
