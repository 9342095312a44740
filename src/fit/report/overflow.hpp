#pragma once

#include <optional>

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// An operation whose result is too large for a double, and spoils the model, at a point just beside `values`. The best
// fit may then lie where no search can go.
std::optional<Op> overflow_beside(const Problem& problem, const Space& space, const Values& values);

// The same at a sample of a grid's points, for the formula as it is written, which is what a sweep works out.
std::optional<Op> overflow_in(const Problem& problem, const Grid& grid);

// Whether a linear parameter has had to make up for a factor of over 10^100.
bool is_near_overflow(const Space& space, const Values& values);

}  // namespace kernfit::fitting
