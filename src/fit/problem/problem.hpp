// A model and its data, reduced to what a cost needs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fit/model/simulation/simulation.hpp"
#include "fit/problem/blocks.hpp"
#include "fit/problem/whitening.hpp"
#include "fit/solve/maths/task.hpp"
#include "formula/run/evaluator.hpp"
#include "kernfit/fit.hpp"

namespace kernfit::fitting {

using batch::is_for_counts;
using batch::is_robust;
using formula::NodeId;
using formula::Op;

// A value for each parameter.
using Values = std::vector<double>;

struct Problem {
  // The graph's inputs are the parameters, then the columns.
  struct Source {
    formula::Graph graph;
    std::size_t parameters = 0;
    NodeId model = formula::no_node;
    NodeId failures = formula::no_node;
    NodeId spread = formula::no_node;
    // Inputs that were measured with an error, each with its sigma.
    std::vector<std::pair<std::size_t, NodeId>> uncertain;
    std::vector<NodeId> derived;
    // As in the problem. `points` is the input with each row's point.
    std::shared_ptr<const simulation::Dynamics> dynamics;
    NodeId points = formula::no_node;
    std::vector<NodeId> sizing;
  };
  // `sigmas` may be empty.
  Problem(const Source& source, const formula::Columns& inputs, std::vector<double> responses,
          const std::vector<double>& sigmas, FitLoss cost_loss, double delta, int threads = 1);

  std::size_t parameters;
  FitLoss loss;
  double huber_delta;
  bool has_sigma;

  // The response, sigma, then each part of the model that holds no parameter, worked out once.
  formula::Columns columns;
  // Its inputs are the parameters, then `columns`.
  formula::Graph graph;
  NodeId model = formula::no_node;
  // Under the binomial loss, the trials less the model.
  NodeId failures = formula::no_node;
  // What a row adds to the cost.
  NodeId term = formula::no_node;
  // What the screens work out: the residual under `squares`, which they square themselves, and otherwise `term`.
  NodeId screened = formula::no_node;
  // Values of the parameters alone, to be reported.
  std::vector<NodeId> derived;
  // What a sampler's plan works out on each row after the model. A sample of the rows lacks it.
  std::vector<NodeId> beside_model;

  // Null if each row stands alone. Otherwise the graph also has its exports as signals, and the last column has each
  // row's point in it. Then only a Model or a Plan can evaluate the model.
  std::shared_ptr<const simulation::Dynamics> dynamics;
  // Of an integration outside a search, and the part of the usual steps that the host's may take.
  double tolerance = simulation::polish_tolerance;
  double step_share = 1;
  // With dynamics: as sizing.hpp describes.
  std::vector<NodeId> sizing;

  // The members from here to `restraint` serve only the polish. A search takes each row by itself, with the sigma of
  // its column, and a sample of the rows lacks them.
  Blocks blocks;
  // A sigma that depends on the parameters, or on rows that have none, a negative number.
  NodeId spread = formula::no_node;
  // Far below any sigma that the data could show.
  double least_sigma = 0;
  struct Uncertain {
    std::size_t column;
    std::size_t sigma_column;
  };
  std::vector<Uncertain> uncertain;
  // With those, a copy of the response's own sigma.
  std::size_t response_sigma_column = 0;
  std::shared_ptr<const Whitening> whitening;
  // One more squared residual, weight × (value - target), with which a profile holds a derived value.
  struct Restraint {
    NodeId value = formula::no_node;
    std::size_t block = 0;
    double target = 0;
    double weight = 0;
  } restraint;

  bool fits_sigmas() const { return spread != formula::no_node; }
  // Whether, but for any blocks, a search sees the true cost.
  bool is_pointwise() const { return !fits_sigmas() && uncertain.empty() && !whitening; }
  // All the rows, as a search sees them.
  Problem pointwise() const;

  bool is_integrated() const { return dynamics && dynamics->has_states(); }
  // The part of the model's size that the integration may get wrong, or 0.
  double noise() const { return is_integrated() ? tolerance : 0; }
  // Then `root` keeps that error however small it gets.
  bool subtracts_a_state(NodeId root) const;
  // Through the signals too, each once.
  std::vector<int> parameters_under(NodeId root) const;

  std::size_t rows() const { return columns[0].size(); }
  const std::vector<double>& response() const { return columns[0]; }
  const std::vector<double>& sigma() const { return columns[1]; }

  // At most so many rows, spread over the data. They are jittered so as not to alias a period.
  std::vector<std::size_t> spread_rows(std::size_t most_rows) const;
  Problem sample(std::size_t most_rows) const { return with_rows(spread_rows(most_rows)); }
  // The same with the first few rows too, which show the step between samples.
  Problem sample_with_steps(std::size_t most_rows) const;
  Problem with_rows(const std::vector<std::size_t>& kept) const;
  // Rough time for the model on all rows, in additions.
  double effort() const;
  // The sum of the squared responses, each in its sigmas. Rounding errors of a cost are in proportion to it.
  double response_squares(int threads = 1) const;

 private:
  // All but the columns.
  struct Rowless {};
  Problem(const Problem& other, Rowless);
};

// Defines a point's cost: its terms in f64, added in the order of the rows. Each thread needs its own copy.
class Scorer {
 public:
  explicit Scorer(const Problem& problem)
      : problem_(problem), terms_(problem.graph, problem.term, problem.parameters) {}

  // Infinite where the sum is NaN, so that such a point never wins.
  double cost(std::span<const double> values);

 private:
  const Problem& problem_;
  formula::Evaluator terms_;
};

}  // namespace kernfit::fitting
