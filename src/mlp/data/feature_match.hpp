// Finding a model's features in a new table, and noticing where that table is unlike the one it was trained on.
#pragma once

#include "io/column_names.hpp"
#include "mlp/data/encoding.hpp"

namespace kernfit::mlp {

// Columns without names are matched by their place, which is safe only if the two tables are laid out alike.
void check_unnamed_columns(const Encoding& encoding, const Table& table, std::vector<std::string>& notes);

// Throws if the column is absent or of the wrong kind. Adds notes on gaps and on numbers far out of range.
const Column& match_feature(const Feature& feature, const Conventions& trained, const Table& table,
                            const io::NameIndex& known, std::vector<std::string>& notes);

// One note for all of `columns`, which are those of the features.
void note_numbers_out_of_range(std::span<const Feature> features, const Table& table,
                               const std::vector<const Column*>& columns, std::vector<std::string>& notes);

// "1 row has", "2 rows have".
std::string rows_have(std::size_t count);

}  // namespace kernfit::mlp
