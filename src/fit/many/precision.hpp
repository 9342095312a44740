// Whether f32 will do for a stack.
#pragma once

#include "fit/problem/space.hpp"

namespace kernfit::fitting::many {

bool f32_holds_columns(const Problem& problem);

// Whether at most of these points f32 holds the model, and the others inflate no parameter's variance more than so many
// times. Its normal equations then keep a few digits.
bool f32_suits_points(const Problem& problem, const Space& space, const std::vector<Values>& points,
                      double most_inflation);

}  // namespace kernfit::fitting::many
