// What the library needs of an axis beyond its public face.
#pragma once

#include <cstdint>
#include <vector>

#include "kernfit/grid.hpp"

namespace kernfit::grid {

constexpr std::uint64_t most_points = std::uint64_t{1} << 63;
constexpr std::size_t most_axes = 256;

// Throws OptionError for an axis that makes no sense, or a name given twice. A count of 0 and infinite ends pass.
void check_axes(const std::vector<Axis>& axes);

// A list or a single value: nothing lies between its points.
bool is_discrete(const Axis& axis);
double least(const Axis& axis);
double most(const Axis& axis);

// The value that lies `fraction` of the way along, in the axis's own spacing, and the reverse.
double value_along(const Axis& axis, double fraction);
double fraction_along(const Axis& axis, double value);

// `at` for a run of positions, at a fraction of the cost.
std::vector<double> values_from(const Axis& axis, std::uint64_t first, std::size_t count);

}  // namespace kernfit::grid
