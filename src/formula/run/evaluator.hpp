// The plain f64 evaluation that defines a formula's value: the C library's functions, and no fused operations.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "formula/tape.hpp"

namespace kernfit::formula {

using Columns = std::vector<std::vector<double>>;

// `op` on `count` values of each operand.
void apply_to_all(Op op, const std::array<const double*, 3>& operands, double* results, std::size_t count);

// Works through rows a chunk at a time. The graph's first inputs are parameters, and the rest are columns. Each thread
// needs its own copy.
class Evaluator {
 public:
  static constexpr std::size_t chunk_rows = 256;

  Evaluator(const Graph& graph, std::span<const NodeId> roots, std::size_t parameter_count);
  Evaluator(const Graph& graph, NodeId root, std::size_t parameter_count)
      : Evaluator(graph, {&root, 1}, parameter_count) {}

  void set_parameters(std::span<const double> values);
  // `count` is at most `chunk_rows`.
  void run(const Columns& columns, std::size_t first_row, std::size_t count);
  // Valid until the next run.
  const double* result(std::size_t root = 0) const { return results_[root]; }

  // The first root on every row.
  std::vector<double> on_all_rows(const Columns& columns, std::size_t rows, int threads = 1) const;

 private:
  Tape tape_;
  std::vector<double> memory_;
  // A chunk for each root that is the same on all rows.
  std::vector<double> spread_;
  std::vector<const double*> results_;
};

}  // namespace kernfit::formula
