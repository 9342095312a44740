// Bounds the cost over cells on one thread.
#pragma once

#include <span>
#include <vector>

#include "fit/search/grid/bounds/cpu/rules.hpp"

namespace kernfit::fitting::cpu {

class alignas(64) Bounder {
 public:
  // The program must outlive it.
  explicit Bounder(const BoundProgram& program);

  // Appends the halves of `cells` whose bound is within `limit`, in order. `shifts` is the shape of a half.
  void halve(std::span<const u64> cells, const Halving& halving, std::span<const int> shifts, double limit,
             std::vector<u64>& kept);
  // For each cell, the width of the model's interval in sigmas, added over the first `rows` rows.
  std::vector<double> widths(std::span<const u64> cells, std::span<const int> shifts, std::size_t rows);

 private:
  struct Instruction {
    BoundKernels::Rule rule;
    std::array<int, 3> operands;
    int result;
  };

  void start_batch(std::span<const u64> cells, std::span<const int> shifts);
  void run_row(std::size_t row);
  void run(const std::vector<Instruction>& instructions);

  const BoundProgram& program_;
  BoundKernels kernels_;
  // One for each step.
  std::vector<Ranges> ranges_;
  std::vector<Instruction> per_cell_;
  std::vector<Instruction> per_row_;
  // The step that reads each parameter, or -1.
  std::vector<int> parameter_steps_;
  std::vector<int> column_steps_;
  LiveLanes live_{};
  std::vector<u64> halves_;
};

}  // namespace kernfit::fitting::cpu
