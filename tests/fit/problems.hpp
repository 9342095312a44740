#pragma once

#include "fit/problem/assembly.hpp"
#include "fit/problem/fit_options.hpp"

namespace kernfit::testing {

inline fitting::Problem make_problem(const std::string& text, const std::vector<Axis>& axes, const Table& table,
                                     const FitOptions& options) {
  fitting::Dataset data(table, Formula(text), axes, options);
  return assemble(data, axes, options).problem;
}

}  // namespace kernfit::testing
