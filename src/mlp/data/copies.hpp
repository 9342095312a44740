// Finding rows that are copies of one another. A net that has trained on one knows the answer for the rest.
#pragma once

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

// Rows of a few coarse columns are equal by chance, as new rows will be. Those are no copies: to hold them out together
// would hide whole cases from a net.
struct Copies {
  // The rows by their cells, so that nothing need depend on the file's order.
  RowList order;
  // For each of the table's rows, the one that stands for all with its features.
  std::vector<int> units;
  // Sets of copies that have equal targets too, and are few enough to become one row of more weight.
  std::vector<RowList> repeats;
  // If rows that look like copies were taken for the levels of an experiment, how many levels there are.
  std::size_t few_cases = 0;
};

Copies find_copies(const LabelledTable& data, std::span<const Feature> described, const RowList& rows);

}  // namespace kernfit::mlp
