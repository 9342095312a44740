// The curves that the shared values fit worst. A sample may have missed them, and a few bright ones can outweigh the
// rest.
#pragma once

#include "fit/many/shared_search.hpp"
#include "kernfit/fit_many.hpp"

namespace kernfit::fitting::many {

enum class Gain { possible, sure };

// Another start for the `open` shared parameters, where those curves gain more than the others lose.
std::optional<Sharing> sharing_for_misfits(Gain wanted, const CurveSource& source, const FitMaps& maps,
                                           const std::vector<Axis>& axes, const std::vector<int>& open, Team& team);

// Whether `maps` has more curves with a cost, or as many and a lower sum.
bool fits_better(const FitMaps& maps, const FitMaps& other);
// Whether it has at least as many, and its sum is lower by more than the fitting of noise could explain.
bool fits_far_better(const CurveSource& source, const FitMaps& maps, const FitMaps& other);

}  // namespace kernfit::fitting::many
