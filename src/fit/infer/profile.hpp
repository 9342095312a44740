// The least cost along one parameter, while the others follow.
#pragma once

#include "fit/solve/descent.hpp"

namespace kernfit::fitting {

// A free parameter, or a derived value.
struct Profiled {
  FittedParameter* fitted;
  int parameter = -1;
  NodeId node = formula::no_node;
  std::size_t block = 0;
};

// Sets each one's `lower` and `upper` to where its profile has risen by `rise` above `best`. Returns the lowest cost
// that it met on the way.
double find_intervals(const Problem& problem, const Space& space, const Solution& best, double rise, Team& team,
                      const std::vector<Profiled>& values);

// Sets the `cost_curve` of each parameter that has more than one value. It is traced on `sample`, from where the
// starts ended and from the minima, and scaled to meet the cost of `minima[0]`.
void trace_cost_curves(const Problem& sample, const Space& space, const std::vector<Minimum>& ends,
                       const std::vector<Solution>& minima, const std::vector<double>& variation, Team& team,
                       std::vector<FittedParameter>& parameters);

}  // namespace kernfit::fitting
