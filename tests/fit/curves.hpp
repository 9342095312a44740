// Small made-up curves.
#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "kernfit/kernfit.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {

// The columns x (even steps from `low` to `high`), z (ones), y = rule(x) + noise, and s (the noise's size).
inline Table make_curve(std::uint64_t rows, double low, double high, const std::function<double(double)>& rule,
                        double noise = 0, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  const Axis steps{"x", low, high, rows};
  std::vector<double> x(rows);
  std::vector<double> y(rows);
  for (std::uint64_t row = 0; row < rows; ++row) y[row] = rule(x[row] = steps.at(row)) + noise * normal(random);
  return {{Column::of_numbers("x", x), Column::of_numbers("z", std::vector(rows, 1.0)), Column::of_numbers("y", y),
           Column::of_numbers("s", std::vector(rows, noise))}};
}

inline std::vector<Axis> axes_of(const std::vector<std::string>& texts) {
  std::vector<Axis> axes(texts.size());
  std::ranges::transform(texts, axes.begin(), Axis::parse);
  return axes;
}

inline FitResult fit_text(const Table& table, const std::string& formula, const std::vector<std::string>& axes,
                          const FitOptions& options = {}) {
  return fit(table, Formula(formula), axes_of(axes), options);
}

inline std::vector<std::pair<std::uint64_t, double>> ranking(const GridSearch& search) {
  std::vector<std::pair<std::uint64_t, double>> points(search.best.size());
  std::ranges::transform(search.best, points.begin(), [](const GridPoint& at) { return std::pair(at.index, at.cost); });
  return points;
}

inline double error_of(const FitResult& result, std::size_t parameter) {
  return result.parameters.at(parameter).standard_error.value_or(NAN);
}

}  // namespace kernfit::testing
