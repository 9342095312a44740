// The cost near a point, as a linear least-squares problem in some of the parameters.
#pragma once

#include "fit/model/model.hpp"
#include "fit/problem/space.hpp"
#include "fit/solve/block_system.hpp"

namespace kernfit::fitting {

// Each thread needs its own copy. The threads that it is given share a long curve, or the blocks.
class Linearizer {
 public:
  Linearizer(const Problem& problem, const std::vector<int>& unknowns, int threads = 1);

  // Under `loss`, whose slope it matches. `smoothing` rounds the corner of the absolute loss, and for counts is a
  // `Barrier`. Returns null if the model or a slope is not finite there. The result is valid until the next call.
  const System* at(std::span<const double> values, FitLoss loss, double smoothing = 0);
  // What the errors come from. A count whose mean is at an edge, such as 0, would seem to pin the parameters exactly,
  // so it is left out.
  const System* information_at(std::span<const double> values);
  // Whether such a count holds back a parameter that no bound does. The unknowns must be the space's free ones.
  bool is_at_edge(std::span<const double> values, const Space& space);
  // As `cost_of`, in a pass that also makes the system there under the problem's loss.
  double cost_at(std::span<const double> values, double smoothing);

 private:
  // Adds each part's cost to `costs`, unless that is empty.
  void pass(std::span<const double> values, FitLoss loss, double smoothing, std::span<double> costs);
  void add_block(Model::Block& block, FitLoss loss, double corner, LeastSquares& system) const;
  void add_sigma_rows(const Model::Block& block, LeastSquares& system) const;
  void add_restraint(Model& model, const Part& part, LeastSquares& system) const;

  const Problem& problem_;
  int threads_;
  // Null without blocks.
  std::unique_ptr<BlockSystem> blocks_;
  // The model's unknowns.
  std::vector<int> slots_;
  Model model_;
  // One for each part of the rows, of which the first ends as that of them all. With blocks, one for each thread.
  std::vector<LeastSquares> systems_;
  // What they were last made for. A descent often ends by asking for that again.
  std::vector<double> last_request_;
  // During `information_at`, how near to an edge a mean is at it.
  double edge_ = 0;
};

// 1, or the mean count if that is less. Failures are counts too.
double count_scale(const Problem& problem);

// The cost of a point, or infinity where it is NaN. `smoothing` is as above. With fitted sigmas, it is twice the
// negative log-likelihood, plus a constant that keeps it positive.
double cost_of(const Problem& problem, Model& model, std::span<const double> values, int threads, double smoothing = 0);

}  // namespace kernfit::fitting
