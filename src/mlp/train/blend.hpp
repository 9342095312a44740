// Choosing the candidates' shares in a model from their predictions for held-out rows.
#pragma once

#include "mlp/model/score.hpp"

namespace kernfit::mlp {

// Forward selection with replacement (Caruana and others, 2004): each turn adds the candidate that most helps the mean
// of those taken so far. The shares add up to 1, and with `most` of 1 the best has it all. Ties go to the first.
//
// What gains no more than chance would is not taken: a blend over the best candidate, or either over the `simplest`.
// That keeps a straight line straight.
std::vector<double> choose_shares(Metric metric, const RowSet& set, const std::vector<Predictions>& candidates,
                                  std::size_t most, std::optional<std::size_t> simplest);

}  // namespace kernfit::mlp
