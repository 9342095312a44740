// The best points of a whole grid.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fit/problem.hpp"
#include "runtime/devices.hpp"

namespace kernfit::fitting {

struct SweepResult {
  GridSearch search;
  bool was_interrupted = false;
  double compile_seconds = 0;
  // The rest, from planning to the last score.
  double seconds = 0;
  std::vector<std::string> warnings;
};

TimeEstimate estimate_sweep(const Problem& problem, const Grid& grid, const FitOptions& options);

// Of `options` it reads `top`, `prune`, `precision` and `on_progress`.
SweepResult sweep(const Problem& problem, const Grid& grid, const FitOptions& options, const Device& device);

}  // namespace kernfit::fitting
