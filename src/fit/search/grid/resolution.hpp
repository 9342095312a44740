// Deciding how finely to cut each axis. It depends on the data and the formula, never on the machine.
#pragma once

#include <cstdint>
#include <vector>

#include "fit/problem/space.hpp"

namespace kernfit::fitting {

// For each parameter, about how many times the model's curve changes its shape along the axis. A frequency scores in
// the hundreds, and an amplitude the least.
std::vector<double> measure_variation(const Problem& problem, const Space& space);

// Counts in proportion to `wishes`, each at least 1, whose product is at most `budget`.
std::vector<std::uint64_t> share_out(const std::vector<double>& wishes, double budget);

// Whether a grid with a few points on each axis would be.
bool is_quick_to_sweep(const Problem& problem, const Space& space);

// The axes, with a count for each that lacks one. With a `share` of 1 their grid takes about a tenth of a second.
std::vector<Axis> with_counts(const Problem& problem, const Space& space, const std::vector<double>& variation,
                              double share);
// The same, for a grid of about `budget` points at most, and no count above its wish.
std::vector<Axis> with_counts(std::vector<Axis> axes, const std::vector<double>& all_wishes, double budget);

}  // namespace kernfit::fitting
