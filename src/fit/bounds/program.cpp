#include "fit/bounds/program.hpp"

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

}  // namespace

BoundProgram::BoundProgram(const Problem& ordered, const Grid& grid) : problem(ordered) {
  const formula::Graph& graph = problem.graph;
  const auto response_input = static_cast<int>(problem.parameters);
  const std::vector<bool> by_row = graph.depends_on([&](int input) { return input >= response_input; });
  steps.push_back({.node = {.op = Op::input, .input = response_input}, .by_row = true});
  std::vector<int> places(graph.size());
  for (const NodeId id : graph.needed_by(problem.term)) {
    BoundStep step{.node = graph[id], .by_row = by_row[id]};
    if (step.node.op == Op::input && step.node.input == response_input) continue;
    if (step.node.op == Op::multiply && step.node.slots[0] == step.node.slots[1]) step.rule = BoundStep::Rule::square;
    for (int slot = 0; slot < arity(step.node.op); ++slot) {
      step.node.slots[slot] = places[step.node.slots[slot]];
      step.by_row |= steps[step.node.slots[slot]].by_row;
    }
    steps.push_back(step);
    if (id == problem.model) {
      model = static_cast<int>(steps.size()) - 1;
      steps.push_back({{Op::min, {model, 0}}, BoundStep::Rule::nearest, true});
    }
    places[id] = static_cast<int>(steps.size()) - 1;
  }
  for (const Axis& axis : grid.axes()) rulers.push_back(make_ruler(axis, tables));
  if (problem.loss != FitLoss::poisson) return;
  for (const double count : problem.response()) loss_error_ += loss_rounding * count;
}

double BoundProgram::limit_for(double threshold) const {
  using Limits = std::numeric_limits<double>;
  // The scorer adds the same terms in another order.
  const double summing = 2 * Limits::epsilon() * static_cast<double>(problem.rows());
  return std::min(threshold * (1 + summing + loss_rounding) + loss_error_, Limits::max());
}

}  // namespace kernfit::fitting
