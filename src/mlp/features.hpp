// Choosing the feature columns and learning their encoding.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/encoding.hpp"

namespace kernfit::mlp {

// Only `rows` are looked at. Adds a note for each column that is left out or cut down.
std::vector<Feature> fit_features(const Table& table, const TrainOptions& options, Scale scale, const RowList& rows,
                                  std::vector<std::string>& notes);

}  // namespace kernfit::mlp
