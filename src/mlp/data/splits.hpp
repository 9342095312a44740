// Which rows each net trains on, and which it holds out.
#pragma once

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

// The first `wanted` of the splits into `folds` folds, without test rows. Each class is spread evenly, groups stay
// whole, and a row without weight is never held out. Throws InputError if there are more folds than rows or groups.
std::vector<ByPart<RowList>> split_rows(const Problem& problem, const Preparation& preparation, int folds, int wanted,
                                        u64 seed);

}  // namespace kernfit::mlp
