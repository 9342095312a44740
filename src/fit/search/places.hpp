// Where to look along a frequency or a place. Noise gives those a minimum wherever it looks like the signal.
#pragma once

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// So many values `of_frequency` or `of_place`: even through the range, or without one, as the search draws them. There
// are none for any other kind of parameter. `curve` has the rows of one curve.
Values places_across(const Problem& curve, const Space& space, int parameter, std::size_t of_frequency,
                     std::size_t of_place);

// Enough for a few to lie in each minimum, but at most 4,096.
std::size_t places_to_resolve(const Problem& curve, const Space& space, int parameter);

// Values through the range of a frequency, spaced so that a few lie in each minimum, or as near that as `most` allow.
// Empty without a range, and for any other kind of parameter.
Values frequencies_across(const Problem& curve, const Space& space, int parameter, std::size_t most);

}  // namespace kernfit::fitting
