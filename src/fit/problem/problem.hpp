// A model and its data, reduced to what a cost needs.
#pragma once

#include <span>
#include <vector>

#include "formula/run/evaluator.hpp"
#include "kernfit/fit.hpp"

namespace kernfit::fitting {

using formula::NodeId;
using formula::Op;

// A value for each parameter.
using Values = std::vector<double>;

struct Problem {
  // `inputs` are the columns that `source_model` reads. `sigmas` may be empty.
  Problem(const formula::Graph& source, NodeId source_model, std::size_t parameter_count,
          const formula::Columns& inputs, std::vector<double> responses, const std::vector<double>& sigmas,
          FitLoss cost_loss, double delta, int threads = 1);

  std::size_t parameters;
  FitLoss loss;
  double huber_delta;

  // The response, sigma, then each part of the model that holds no parameter, worked out once.
  formula::Columns columns;
  // Its inputs are the parameters, then `columns`.
  formula::Graph graph;
  NodeId model = formula::no_node;
  // What a row adds to the cost.
  NodeId term = formula::no_node;
  // What the screens work out: the residual under `squares`, which they square themselves, and otherwise `term`.
  NodeId screened = formula::no_node;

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
