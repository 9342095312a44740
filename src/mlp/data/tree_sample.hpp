// Some of a table's rows, as boosting takes them.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/trees/binned_rows.hpp"

namespace kernfit::mlp {

struct TreeSample {
  // Of very many `candidates`, which all have weight, it draws some: fewer, the more `uses` they will have.
  TreeSample(const LabelledTable& data, const Encoding& encoding, const RowList& candidates, std::size_t uses, u64 key);

  // In a random order.
  RowList rows;
  // One for each feature.
  BinnedRows columns;
  // Of mean 1.
  std::vector<double> weights;
};

}  // namespace kernfit::mlp
