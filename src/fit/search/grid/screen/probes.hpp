// A few scattered points, scored on a sample of the rows before a sweep begins.
#pragma once

#include <vector>

#include "core/portable.hpp"
#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

struct Probes {
  Probes(const Problem& problem, const Grid& grid);

  Problem sample;
  // Those with a finite cost on `sample`, the best first.
  std::vector<GridPoint> points;
  // The problem's rows, in an order that exposes a bad point early.
  std::vector<std::size_t> row_order;
};

}  // namespace kernfit::fitting
