// The rows and columns of a table that a fit uses.
#pragma once

#include <string>
#include <vector>

#include "fit/problem/problem.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::fitting {

struct Dataset {
  // Throws InputError, naming the place, for a value that cannot be used.
  Dataset(const Table& table, const formula::Syntax& syntax, const std::vector<std::string>& parameters,
          const FitOptions& options);

  formula::Binding binding;
  // For each of the binding's columns.
  formula::Columns columns;
  std::vector<double> response;
  // Empty if there is none.
  std::vector<double> sigma;
  // In the table.
  std::vector<std::size_t> rows;
  std::size_t dropped_rows = 0;
  std::vector<std::string> notes;
};

// Throws InputError if these values of one curve are times or counters whose steps a double has blurred.
void check_resolution(const Table& table, const Column& column, std::span<const double> values);

// Advice on each column that lies `far_ratio` times its span from zero, as Unix times do, and that the model uses as it
// is.
std::vector<std::string> offset_hints(const Dataset& data, std::size_t parameters, double far_ratio = 1000);

}  // namespace kernfit::fitting
