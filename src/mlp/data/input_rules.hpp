// Choosing the inputs that a net makes of one feature.
#pragma once

#include "mlp/data/relevance.hpp"

namespace kernfit::mlp {

// Only `rows` are looked at. `key` draws the waves.
Rules<double> fit_input_rules(const Problem& problem, std::size_t feature, const Preparation& preparation,
                              const Emphasis& emphasis, const RowList& rows, u64 key);

}  // namespace kernfit::mlp
