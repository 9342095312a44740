// Small made-up tables, and a fixture that runs a test on each device.
#pragma once

#include <algorithm>
#include <functional>
#include <random>

#include "kernfit/kernfit.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {

// Columns a and b, uniform in [-1, 1], and y = rule(a, b).
inline Table make_table(std::size_t rows, const std::function<double(double, double)>& rule, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Table table{{Column::of_numbers("a", {}), Column::of_numbers("b", {}), Column::of_numbers("y", {})}};
  for (std::size_t row = 0; row < rows; ++row) {
    const double a = table.columns[0].numbers.emplace_back(uniform(random));
    const double b = table.columns[1].numbers.emplace_back(uniform(random));
    table.columns[2].numbers.push_back(rule(a, b));
  }
  return table;
}

inline double curved(double a, double b) { return a * a + b; }

// y is "low", "mid" or "high", by a + b.
inline Table make_labelled(std::size_t rows, unsigned seed = 1) {
  Table table = make_table(rows, std::plus(), seed);
  std::vector<std::string> labels;
  for (const double sum : table.columns[2].numbers)
    labels.emplace_back(sum < -0.4 ? "low" : sum < 0.4 ? "mid" : "high");
  table.columns[2] = Column::of_text("y", labels);
  return table;
}

inline std::vector<double> predictions(const Model& model, const Table& table) {
  return model.predict(table).table.columns[0].numbers;
}

inline const TrainResult& winner_of(const TuneResult& result) {
  if (!result.winner) throw std::logic_error("the search has no winner");
  return *result.winner;
}

class OnEachDevice : public DeviceTest {
 protected:
  // Predicts y with a small, quick net unless the options say otherwise.
  static TrainResult train_here(const Table& table, TrainOptions options = {}) {
    if (options.target.empty()) options.target = "y";
    options.recipe = options.recipe.value_or(Recipe::plain);
    options.hidden = options.hidden.value_or(std::vector{16});
    options.rate = options.rate.value_or(0.02);
    options.batch = options.batch.value_or(50);
    options.epochs = options.epochs.value_or(40);
    options.compute.device = GetParam();
    return train(table, options);
  }
};

}  // namespace kernfit::testing
