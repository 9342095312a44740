#pragma once

#include "fit/problem/dataset.hpp"
#include "fit/problem/fit_options.hpp"

namespace kernfit::testing {

inline fitting::Problem make_problem(const std::string& text, const std::vector<Axis>& axes, const Table& table,
                                     const FitOptions& options) {
  const Formula formula(text);
  const fitting::Dataset data(table, formula::Syntax::of(formula), fitting::names_of(axes), options);
  return {data.binding.graph, data.binding.model, axes.size(),  data.columns,
          data.response,      data.sigma,         options.loss, options.huber_delta};
}

}  // namespace kernfit::testing
