// The cost near a point, as a linear least-squares problem in some of the parameters.
#pragma once

#include "fit/polish/least_squares.hpp"
#include "fit/problem.hpp"

namespace kernfit::fitting {

// Each thread needs its own copy.
class Linearizer {
 public:
  Linearizer(const Problem& problem, const std::vector<int>& unknowns);

  // Under `loss`, whose slope it matches. `smoothing` rounds the corner of the absolute loss. Returns null if the model
  // or a slope is not finite there. The result is valid until the next call.
  const LeastSquares* at(std::span<const double> values, FitLoss loss, double smoothing = 0);

 private:
  const Problem& problem_;
  std::size_t unknowns_;
  formula::Evaluator slopes_;
  LeastSquares system_;
};

// An evaluator whose results are `model`, then its slope in each of `unknowns`.
formula::Evaluator with_slopes(formula::Graph graph, NodeId model, std::size_t parameters,
                               const std::vector<int>& unknowns);

}  // namespace kernfit::fitting
