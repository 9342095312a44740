// Definitions of parameters alone, with errors by the delta method.
#pragma once

#include "fit/problem/space.hpp"
#include "fit/solve/covariance.hpp"

namespace kernfit::fitting {

struct DerivedValue {
  NodeId node;
  // One that holds a local parameter has a value in each block.
  bool is_local;
  std::size_t block;
  FittedParameter fitted;
};

// `names` are for the problem's derived values, and `labels` for its blocks.
std::vector<DerivedValue> find_derived(const Problem& problem, const Space& space, const Values& values,
                                       const Covariance& covariance, const std::vector<std::string>& names,
                                       const std::vector<std::string>& labels);

}  // namespace kernfit::fitting
