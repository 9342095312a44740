// Starts that lead a curve to the modes which neither its fit nor other curves' fits show.
#pragma once

#include "fit/infer/posterior/setting.hpp"

namespace kernfit::fitting::sampling {

// A weak signal has a mode at every frequency or place where the noise looks like it. So each start moves one such
// parameter, evenly through its range. The other values are NaN. There are none if the model has no such parameter.
std::vector<Values> spread_starts(const Setting& setting);
// The same for some parameters, with `all` starts among them at most.
std::vector<Values> spread_starts(const Setting& setting, std::vector<int> spread, std::size_t all);

}  // namespace kernfit::fitting::sampling
