// The posterior of a single fit.
#pragma once

#include "fit/problem/assembly.hpp"
#include "fit/search/single.hpp"

namespace kernfit::fitting::sampling {

struct SingleFit {
  const Table& table;
  // As the fitter was given them.
  const std::vector<Axis>& axes;
  const std::vector<Axis>& labelled;
  const FitOptions& options;
  const Dataset& data;
  const Assembly& assembly;
  const Minima& minima;
};

// Adds the posterior to the fit's result, its draws to the curve, and a warning if they cannot be believed.
void add_posterior(const SingleFit& fit, FitResult& result);

}  // namespace kernfit::fitting::sampling
