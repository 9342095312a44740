#include "fit/search/grid/bounds/program.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "grid/axis.hpp"

namespace kernfit::fitting {
namespace {

constexpr u64 longest_tabled_range = 1 << 14;
// The loss falls toward the response only up to its own rounding, which this covers many times over.
constexpr double loss_rounding = 0x1p-44;

bool comes_before(double a, double b) { return a < b || (a == b && std::signbit(a)); }

Ruler make_ruler(const Axis& axis, std::vector<Ends>& tables) {
  const u64 size = axis.size();
  if (axis.values.empty() && size > longest_tabled_range) {
    const auto warp = [&](double value) { return axis.log ? std::log(std::abs(value)) : value; };
    return {size, 0, 0, warp(axis.at(0)), warp(axis.at(size - 1)), axis.log ? std::copysign(1.0, axis.low) : 0};
  }
  const Ruler ruler{.size = size, .heap = tables.size(), .leaves = std::bit_ceil(size)};
  const std::vector<double> values = grid::values_from(axis, 0, size);
  tables.resize(tables.size() + 2 * ruler.leaves, {values.back(), values.back()});
  Ends* const heap = &tables[ruler.heap];
  for (u64 position = 0; position < size; ++position)
    heap[ruler.leaves + position] = {values[position], values[position]};
  for (u64 at = ruler.leaves - 1; at > 0; --at) {
    const auto [left, right] = std::pair(heap[2 * at], heap[2 * at + 1]);
    heap[at] = {comes_before(left.low, right.low) ? left.low : right.low,
                comes_before(left.high, right.high) ? right.high : left.high};
  }
  return ruler;
}

// The step that narrows the model is written as a `chain` of it and the response, which no cost has otherwise.
formula::Tape tape_with_nearest(const Problem& problem) {
  formula::Graph graph;
  const NodeId model = graph.copy(problem.graph, problem.model, [](NodeId) { return formula::no_node; });
  const NodeId nearest = graph.make(Op::chain, model, graph.input(static_cast<int>(problem.parameters)));
  const NodeId term = graph.copy(problem.graph, problem.term,
                                 [&](NodeId id) { return id == problem.model ? nearest : formula::no_node; });
  return {graph, std::array{term, model, nearest}, problem.parameters};
}

}  // namespace

BoundRule BoundProgram::rule_of(int instruction) const {
  const formula::Instruction& step = tape.instructions[instruction];
  if (instruction == tape.results[2]) return BoundRule::nearest;
  return step.op == Op::multiply && step.operands[0] == step.operands[1] ? BoundRule::square : BoundRule::plain;
}

BoundProgram::BoundProgram(const Problem& ordered, const Grid& grid)
    : problem(ordered), tape(tape_with_nearest(ordered)) {
  for (const Axis& axis : grid.axes()) rulers.push_back(make_ruler(axis, tables));
  for (std::size_t row = 0; row < problem.rows() && is_for_counts(problem.loss); ++row) {
    const double trials = problem.loss == FitLoss::binomial ? std::pow(problem.sigma()[row], 2) : 0;
    loss_error_ += loss_rounding * (problem.response()[row] + trials);
  }
}

double BoundProgram::limit_for(double threshold) const {
  using Limits = std::numeric_limits<double>;
  // The scorer adds the same terms in another order.
  const double summing = 2 * Limits::epsilon() * static_cast<double>(problem.rows());
  return std::min(threshold * (1 + summing + loss_rounding) + loss_error_, Limits::max());
}

}  // namespace kernfit::fitting
