#include "fit/model/model.hpp"

#include <algorithm>

#include "formula/derivative.hpp"
#include "formula/stable.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {

formula::Evaluator with_slopes(formula::Graph graph, NodeId model, std::size_t parameters,
                               const std::vector<int>& unknowns) {
  const NodeId stable = formula::stabilise(graph, model);
  std::vector<NodeId> roots = differentiate(graph, stable, unknowns);
  roots.insert(roots.begin(), stable);
  return {graph, roots, parameters};
}

Model::Model(const Problem& problem, std::vector<int> unknowns)
    : problem_(problem),
      unknowns_(std::move(unknowns)),
      plain_(with_slopes(problem.graph, problem.model, problem.parameters, unknowns_)) {}

const formula::Evaluator& Model::Block::logarithms() {
  const Problem& problem = model_->problem_;
  std::optional<formula::Evaluator>& evaluator = model_->logarithms_;
  if (!evaluator) {
    formula::Graph graph = problem.graph;
    const NodeId logarithm = graph.make(Op::log, problem.model);
    evaluator = with_slopes(graph, logarithm, problem.parameters, model_->unknowns_);
  }
  if (!std::exchange(has_logarithms_, true)) {
    evaluator->set_parameters(parameters_);
    evaluator->run(problem.columns, first, count);
  }
  return *evaluator;
}

std::vector<double> Model::curve(std::span<const double> parameters, int threads) const {
  std::vector<double> values = long_vector(problem_.rows(), threads);
  Model own = *this;
  for_each_part(own, values.size(), threads, [&](Model& model, std::size_t, IndexRange rows) {
    model.for_each_block(parameters, rows,
                         [&](const Block& block) { std::copy_n(block.values(), block.count, &values[block.first]); });
  });
  return values;
}

}  // namespace kernfit::fitting
