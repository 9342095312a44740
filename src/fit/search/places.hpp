// Where to look along a frequency or a place. Noise gives those a minimum wherever it looks like the signal.
#pragma once

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// At most `most` values: even through the range, or without one, as the search draws them. There are none for any
// other kind of parameter. `curve` has the rows of one curve.
Values places_across(const Problem& curve, const Space& space, int parameter, std::size_t most);

// Enough for a few to lie in each minimum.
std::size_t places_to_resolve(const Problem& curve);

}  // namespace kernfit::fitting
