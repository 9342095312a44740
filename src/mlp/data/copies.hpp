// Finding rows that are copies of one another. A net that has trained on one knows the answer for the rest.
#pragma once

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

// For each of the table's rows, the first of `rows` that it copies, or itself. Empty if there are no copies.
//
// Rows of a few coarse columns are equal by chance, as new rows will be. Those do not count: to hold them out together
// would hide whole cases from a net.
std::vector<int> find_copies(const LabelledTable& data, std::size_t features, const RowList& rows);

}  // namespace kernfit::mlp
