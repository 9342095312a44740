#include "fit/report/overflow.hpp"

#include <algorithm>

#include "formula/stable.hpp"

namespace kernfit::fitting {

std::optional<Op> overflow_beside(const Problem& problem, const Space& space, const Values& values) {
  // Slopes overflow a little before values do.
  constexpr double beside = 0.03;
  constexpr double huge = 1e290;
  const Problem sample = problem.sample(formula::Evaluator::chunk_rows);
  formula::Graph graph = sample.graph;
  const NodeId stable = formula::stabilise(graph, sample.model);
  const std::vector<NodeId> nodes = graph.needed_by(stable);
  formula::Evaluator evaluator(graph, nodes, sample.parameters);
  const auto value_of = [&](NodeId id, std::size_t row) {
    return std::abs(evaluator.result(std::ranges::lower_bound(nodes, id) - nodes.begin())[row]);
  };
  for (const int parameter : space.free) {
    for (const double factor : {1 - beside, 1 + beside}) {
      Values moved = values;
      moved[parameter] = std::clamp(factor * values[parameter], space.low[parameter], space.high[parameter]);
      if (space.is_linear(parameter)) continue;
      evaluator.set_parameters(moved);
      evaluator.run(sample.columns, 0, sample.rows());
      for (std::size_t row = 0; row < sample.rows(); ++row) {
        if (std::isfinite(value_of(stable, row))) continue;
        const auto overflows = [&](NodeId id) {
          const auto is_modest = [&](NodeId operand) {
            return value_of(operand, row) < huge && value_of(operand, row) > 0;
          };
          return arity(graph[id].op) > 0 && std::isinf(value_of(id, row)) &&
                 std::ranges::all_of(graph[id].operands(), is_modest);
        };
        if (const auto found = std::ranges::find_if(nodes, overflows); found != nodes.end()) return graph[*found].op;
      }
    }
  }
  return std::nullopt;
}

}  // namespace kernfit::fitting
