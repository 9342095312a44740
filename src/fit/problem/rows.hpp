// Which rows of a table a fit uses, and in what order.
#pragma once

#include "fit/problem/dataset.hpp"

namespace kernfit::fitting {

// Sets the dataset's `rows`, `dropped_rows`, `indices`, `has_blocks`, `timeline` and `series`, from its binding.
// Returns each row's response, or nothing if there is only one.
std::vector<double> choose_rows(const Table& table, const std::vector<Axis>& axes, const FitOptions& options,
                                Dataset::Indexing indexing, const std::string& group_column, Dataset& data);

// Throws InputError if a group has fewer rows than it has parameters of its own.
void check_group_size(const Table& table, const std::string& column, const std::string& label, std::size_t rows,
                      std::size_t first_row, const std::vector<std::string>& parameters);

}  // namespace kernfit::fitting
