// Good grid points before a long sweep begins. Bounds rule out little until the k-th best is near its final value.
#pragma once

#include <functional>

#include "fit/search/grid/screen/leaders.hpp"

namespace kernfit::fitting {

// Surveys the box, polishes the best that it finds, and offers the grid points around them. `on_progress` may throw.
void give_head_start(const Problem& problem, const Grid& grid, Leaders& leaders, int threads, double most_seconds,
                     const std::function<void()>& on_progress);

}  // namespace kernfit::fitting
