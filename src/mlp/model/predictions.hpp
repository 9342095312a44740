// A net's predictions, in the target's own terms.
#pragma once

#include <span>

#include "mlp/data/encoding.hpp"
#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

// Row-major: for each row, its targets in their own units, or the probability of each class.
struct Predictions {
  std::size_t columns = 0;
  std::vector<double> values;
  // If asked for, each value's standard deviation among the nets.
  std::vector<double> spreads;

  std::size_t rows() const { return values.size() / columns; }
  std::span<const double> row(std::size_t index) const { return std::span(values).subspan(index * columns, columns); }
  int likeliest_class(std::size_t index) const;
  void append(const Predictions& more);
  // Of the same rows, unless this is empty. It leaves the spreads alone.
  void add(const Predictions& other, double factor);
};

// For rows that the nets behind them never saw.
struct OutOfFold {
  std::vector<u32> rows;
  Predictions predictions;
};

// The output link, and then the way back to the targets' own units.
Predictions link_logits(const Architecture& net, const InputTransform& transform, std::span<const double> logits);

}  // namespace kernfit::mlp
