// The curves that the shared values fit worst. A sample may have missed them, and a few bright ones can outweigh the
// rest.
#pragma once

#include "fit/many/shared_search.hpp"
#include "kernfit/fit_many.hpp"

namespace kernfit::fitting::many {

// Another start for the `open` shared parameters, if those curves could gain more there than the others would lose.
std::optional<Sharing> sharing_for_misfits(const CurveSource& source, const FitMaps& maps,
                                           const std::vector<Axis>& axes, const std::vector<int>& open, Team& team);

// Whether `maps` has more curves with a cost, or as many and a lower sum.
bool fits_better(const FitMaps& maps, const FitMaps& other);

}  // namespace kernfit::fitting::many
