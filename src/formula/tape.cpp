#include "formula/tape.hpp"

#include <algorithm>

#include "formula/ops/ops.hpp"

namespace kernfit::formula {
namespace {

bool needs_slot(const Instruction& step) { return step.by_row && step.op != Op::input; }

// Returns how many there are. A result never shares a slot with its own operands.
int assign_slots(std::vector<Instruction>& instructions, const std::vector<int>& results) {
  std::vector<int> last_use(instructions.size());
  for (int at = 0; at < std::ssize(instructions); ++at) {
    for (const int operand : std::span(instructions[at].operands, arity(instructions[at].op))) last_use[operand] = at;
  }
  for (const int result : results) last_use[result] = -1;
  int slots = 0;
  std::vector<int> spare;
  for (int at = 0; at < std::ssize(instructions); ++at) {
    Instruction& step = instructions[at];
    if (!needs_slot(step)) continue;
    if (spare.empty()) spare.push_back(slots++);
    step.slot = spare.back();
    spare.pop_back();
    for (const int operand : step.operands) {
      if (last_use[operand] != at || !needs_slot(instructions[operand])) continue;
      spare.push_back(instructions[operand].slot);
      last_use[operand] = -1;
    }
  }
  return slots;
}

}  // namespace

Tape::Tape(const Graph& graph, std::span<const NodeId> roots, std::size_t parameter_count)
    : parameters(static_cast<int>(parameter_count)) {
  const std::vector<bool> by_row = graph.depends_on([&](int input) { return input >= parameters; });
  const std::vector<NodeId> needed = graph.needed_by(roots);
  std::vector<int> places(graph.size());
  for (const bool wants_rows : {false, true}) {
    first_by_row = static_cast<int>(instructions.size());
    for (const NodeId id : needed) {
      if (by_row[id] != wants_rows) continue;
      const Node& node = graph[id];
      places[id] = static_cast<int>(instructions.size());
      Instruction step{.op = node.op, .constant = node.value, .input = node.input, .by_row = wants_rows};
      for (int slot = 0; slot < 3 && arity(node.op) > 0; ++slot)
        step.operands[slot] = places[node.slots[slot < arity(node.op) ? slot : 0]];
      instructions.push_back(step);
    }
  }
  for (const NodeId root : roots) results.push_back(places[root]);
  slots = assign_slots(instructions, results);
}

TapeView Tape::view() const {
  return {instructions.data(),
          static_cast<int>(instructions.size()),
          first_by_row,
          results.data(),
          static_cast<int>(results.size()),
          parameters,
          slots};
}

double Tape::effort() const {
  double sum = 0;
  for (const Instruction& step : instructions) sum += needs_slot(step) ? formula::effort(step.op) : 0;
  return sum;
}

void Tape::evaluate(const double* inputs, std::vector<double>& memory) const {
  memory.resize(instructions.size());
  for (std::size_t at = 0; at < memory.size(); ++at) {
    const auto& [op, operands, constant, input, by_row, slot] = instructions[at];
    memory[at] = op == Op::constant ? constant
                 : op == Op::input  ? inputs[input]
                                    : apply(op, memory[operands[0]], memory[operands[1]], memory[operands[2]]);
  }
}

}  // namespace kernfit::formula
