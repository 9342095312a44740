#include "formula/evaluator.hpp"

#include <algorithm>

namespace kernfit::formula {
namespace {

template <Op Operation>
void apply_in_loop(const double* a, const double* b, const double* c, double* __restrict results, std::size_t count) {
  for (std::size_t row = 0; row < count; ++row) {
    results[row] = apply(Operation, a[row], arity(Operation) > 1 ? b[row] : 0, arity(Operation) > 2 ? c[row] : 0);
  }
}

}  // namespace

double apply_to_one(Op op, double a, double b) { return apply(op, a, b); }

void apply_to_all(Op op, const std::array<const double*, 3>& operands, double* results, std::size_t count) {
  static constexpr auto loops = for_each_op([]<Op Operation> { return &apply_in_loop<Operation>; });
  loops[static_cast<int>(op)](operands[0], operands[1], operands[2], results, count);
}

Evaluator::Evaluator(const Graph& graph, std::span<const NodeId> roots, std::size_t parameter_count)
    : parameter_count_(parameter_count) {
  const std::vector<bool> varies = graph.depends_on([&](std::size_t input) { return input >= parameter_count; });
  std::vector<int> step_of(graph.size());
  for (const NodeId id : graph.needed_by(roots)) {
    Step step{graph[id], varies[id]};
    for (int slot = 0; slot < arity(step.node.op); ++slot) {
      step.node.slots[slot] = step_of[step.node.slots[slot]];
      steps_[step.node.slots[slot]].is_spread |= step.varies_by_row;
    }
    step_of[id] = static_cast<int>(steps_.size());
    steps_.push_back(step);
  }
  for (const NodeId root : roots) steps_[roots_.emplace_back(step_of[root])].is_spread = true;
  values_.resize(steps_.size() * chunk_rows);
  addresses_.resize(steps_.size());
  set_parameters(std::vector<double>(parameter_count));
}

void Evaluator::set_parameters(std::span<const double> values) {
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    if (steps_[index].varies_by_row) continue;
    const Node& node = steps_[index].node;
    const auto operand = [&](int slot) { return slot < arity(node.op) ? values_[node.slots[slot] * chunk_rows] : 0; };
    values_[index * chunk_rows] = node.op == Op::constant ? node.value
                                  : node.op == Op::input  ? values[node.input]
                                                          : apply(node.op, operand(0), operand(1), operand(2));
  }
  spread_rows_ = 0;
}

void Evaluator::run(const Columns& columns, std::size_t first_row, std::size_t count) {
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const auto& [node, varies_by_row, is_spread] = steps_[index];
    double* const own = &values_[index * chunk_rows];
    addresses_[index] = own;
    if (!varies_by_row) {
      if (is_spread && count > spread_rows_) std::fill_n(own, count, double{own[0]});
    } else if (node.op == Op::input) {
      addresses_[index] = columns[node.input - parameter_count_].data() + first_row;
    } else {
      std::array<const double*, 3> operands{};
      for (int slot = 0; slot < arity(node.op); ++slot) operands[slot] = addresses_[node.slots[slot]];
      apply_to_all(node.op, operands, own, count);
    }
  }
  spread_rows_ = std::max(spread_rows_, count);
}

std::vector<double> Evaluator::on_all_rows(const Columns& columns, std::size_t rows) {
  std::vector<double> results(rows);
  for (std::size_t first = 0; first < rows; first += chunk_rows) {
    const std::size_t count = std::min(chunk_rows, rows - first);
    run(columns, first, count);
    std::copy_n(result(), count, &results[first]);
  }
  return results;
}

}  // namespace kernfit::formula
