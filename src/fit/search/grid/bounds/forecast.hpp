// A trial descent with a few cells at each depth. It chooses the route, and tells what the whole search would meet.
#pragma once

#include <functional>

#include "fit/search/grid/bounds/program.hpp"
#include "fit/search/grid/bounds/route.hpp"

namespace kernfit::fitting {

struct Forecast {
  // It ends at single points.
  Route route;
  // For each depth, about how many cells survive.
  std::vector<double> survivors;
  // On one core.
  double seconds_per_bound = 0;
  // Those of the trial's points that survived.
  std::vector<u64> points;
};

// About how long `forecast` takes for each cell of its `width`.
double forecast_seconds_per_cell(const BoundProgram& program, const Grid& grid);

// Follows at most `width` cells. `on_progress` is called at each depth, and may throw.
Forecast forecast(const BoundProgram& program, const Grid& grid, double limit, std::size_t width,
                  const std::function<void()>& on_progress);

}  // namespace kernfit::fitting
