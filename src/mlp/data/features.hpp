// Choosing the feature columns and how the samples hold them.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/data/encoding.hpp"

namespace kernfit::mlp {

// Each category with an input of its own costs time in every row.
constexpr std::size_t most_one_hot = 256;
// Beyond this, f32 has too few bits left for a wave's phase.
constexpr std::size_t most_waved = 1 << 14;

// Only `rows` are looked at, and never a target. Adds a note for each column that is left out or cut down. The tuned
// recipe keeps more categories, leaves out serial numbers, and adds the cycles of dates.
std::vector<Feature> fit_features(const Table& table, const TrainOptions& options, const RowList& rows, Task task,
                                  bool is_tuned, std::vector<std::string>& notes);

}  // namespace kernfit::mlp
