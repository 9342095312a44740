// Starts that lead a curve to the modes which neither its fit nor other curves' fits show.
#pragma once

#include "fit/infer/posterior/setting.hpp"

namespace kernfit::fitting::sampling {

// A weak signal has a mode at every frequency or place where the noise looks like it, and a strong one at each near
// alias. So each start moves one such parameter through its range, and turns its phase from an `answer`'s. The other
// values are NaN. There are none if the model has no such parameter. A dear model gets fewer, and fewer still if many
// starts of a search are used too.
std::vector<Values> spread_starts(const Setting& setting, const Values& answer, bool was_searched);

// So many values, even through the range. Empty unless the parameter is a frequency or a place.
Values even_places(const Setting& setting, int parameter, std::size_t count);

// For each parameter that sets the scale of many others, as a rate does that of its amplitudes.
std::vector<Values> climbing_starts(const Setting& setting, const Values& answer);

}  // namespace kernfit::fitting::sampling
