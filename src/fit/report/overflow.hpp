#pragma once

#include <optional>

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// An operation whose result is too large for a double, and spoils the model, at a point just beside `values`. The best
// fit may then lie where no search can go.
std::optional<Op> overflow_beside(const Problem& problem, const Space& space, const Values& values);

}  // namespace kernfit::fitting
