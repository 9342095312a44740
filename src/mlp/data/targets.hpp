// What a net should learn from each row: its targets and its weight.
#pragma once

#include "mlp/data/encoding.hpp"
#include "mlp/options/settings.hpp"

namespace kernfit::mlp {

// Indexed by the rows of one table.
struct Targets {
  static constexpr double unknown_class = -1;

  // For each target, its values in its own units or its class numbers. NaN where missing.
  std::vector<std::vector<double>> values;
  // From the weight column, or 1.
  std::vector<double> weights;
  // The rows that have every target.
  RowList rows;

  // Those of `some` whose weight is above 0.
  RowList weighted(RowList some) const;
};

// Decides the task, and gives the targets' names and the classes. The features are left to fit.
Encoding describe_targets(const Table& table, const TrainOptions& options);

// `weight` names a column, or is empty. Throws if no row has a target and a weight above 0.
Targets read_targets(const Table& table, const Encoding& encoding, const std::string& weight, bool is_poisson);

// One for each class. Balancing looks at `rows` alone.
std::vector<double> class_weights(const Encoding& encoding, const Preparation& preparation, const Targets& targets,
                                  const RowList& rows);

}  // namespace kernfit::mlp
