// Checking that a column's numbers mean what a model takes them to mean.
#pragma once

#include "kernfit/table.hpp"

namespace kernfit::io {

// Throws InputError if one table writes the column as percentages and the other does not, or their currencies differ.
void check_same_unit(const Conventions& fitted, const Table& table, const Column& column);

// Throws InputError if a column that stands in for dates holds plain numbers that cannot be seconds since 1970.
void check_could_be_dates(const Table& table, const Column& column);

}  // namespace kernfit::io
