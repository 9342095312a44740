// Trends that go on outside the training range, where most nets level off.
#pragma once

#include <span>

#include "mlp/data/encoding.hpp"

namespace kernfit::mlp {

// What is added to a prediction as a feature goes from `from` to `to`, which is further out. Both are as the samples
// hold them.
struct TrendPiece {
  int feature;
  double from;
  double to;
  // One for each target.
  std::vector<double> rises;
};

using Trend = std::vector<TrendPiece>;

// `predictions` and `slopes` have a row for each target. A row of `slopes` is as long as the sample.
template <class Real>
void add_trend(const Trend& trend, std::span<const Real> sample, std::span<double> predictions);
void add_trend_slopes(const Trend& trend, std::span<const double> sample, std::span<double> slopes);

struct Member;
// The same sum as a net without a hidden layer, for a GPU or an exporter. The trend must have a piece.
Member trend_as_net(const Trend& trend);

}  // namespace kernfit::mlp
