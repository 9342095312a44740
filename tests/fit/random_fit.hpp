// Seeded random formulas, data and grids, with a plain f64 loop that shares no code with the library's.
#pragma once

#include <functional>

#include "kernfit/fit.hpp"

namespace kernfit::testing {

// The parameters' values, then those of the columns x and z.
using PlainModel = std::function<double(const std::vector<double>&)>;

struct RandomFit {
  // A wild formula may hold poles, jumps and NaNs. The grid has about so many points.
  RandomFit(unsigned seed, bool is_wild, int parameters, std::size_t rows, double points);

  std::string text;
  PlainModel model;
  std::vector<Axis> axes;
  Table table;
  FitOptions options;
};

// The cost of each point, for a table with the columns x, z, y and s.
std::vector<double> plain_costs(const PlainModel& model, const std::vector<Axis>& axes, const Table& table,
                                const FitOptions& options);
// The indices of the lowest finite costs.
std::vector<std::uint64_t> lowest(const std::vector<double>& costs, int count);

}  // namespace kernfit::testing
