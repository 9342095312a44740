// The one lowering: from a graph to straight-line code, which the interpreter runs and the emitter prints.
#pragma once

#include <span>
#include <vector>

#include "formula/graph.hpp"

namespace kernfit::formula {

struct Instruction {
  Op op = Op::constant;
  // Earlier instructions. Those that the operation lacks repeat the first.
  int operands[3] = {};
  double constant = 0;
  // A parameter's number, or after those a column's.
  int input = 0;
  bool by_row = false;
  // Where a result that differs by row is kept. A slot is used again once nothing needs its value.
  int slot = 0;
};

// Plain data, which may pass to code for another instruction set.
struct TapeView {
  const Instruction* instructions;
  int count;
  // The instructions before this one are the same on every row.
  int first_by_row;
  const int* results;
  int result_count;
  int parameters;
  int slots;
};

struct Tape {
  // The graph's first inputs are parameters, and the rest are columns.
  Tape(const Graph& graph, std::span<const NodeId> roots, std::size_t parameter_count);

  TapeView view() const;
  // Rough time for a row, in additions.
  double effort() const;
  // At one point. `memory` gets the value of each instruction.
  void evaluate(const double* inputs, std::vector<double>& memory) const;

  std::vector<Instruction> instructions;
  int first_by_row = 0;
  // The instruction of each root.
  std::vector<int> results;
  int parameters;
  int slots = 0;
};

}  // namespace kernfit::formula
