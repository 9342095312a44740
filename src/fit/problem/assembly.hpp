// From a formula and its dataset to one problem: responses are stacked, and indices become parameters.
#pragma once

#include "fit/problem/dataset.hpp"

namespace kernfit::fitting {

struct Assembly {
  Problem problem;
  // For each of the graph's parameters. An index that makes no blocks has given one to each of its labels.
  std::vector<Axis> axes;
  // For each of those, where it starts. Empty for a search.
  Values start;
  // For each of the problem's derived values.
  std::vector<std::string> derived_names;
};

// It takes the dataset's response, and may add to its notes. `labelled` has the ranges of single labels, which must
// make no blocks.
Assembly assemble(Dataset& data, const std::vector<Axis>& axes, const FitOptions& options,
                  const std::vector<Axis>& labelled = {});

// a[A].
std::string indexed_name(const std::string& name, const std::string& label);

}  // namespace kernfit::fitting
