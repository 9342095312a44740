// Gradient boosting, for two side jobs: finding where a target changes, and how its noise varies.
#pragma once

#include "core/random.hpp"
#include "mlp/trees/binned_rows.hpp"

namespace kernfit::mlp {

enum class TreeLoss {
  // For targets of mean 0.
  squared,
  // For positive targets of mean 1. The trees give the logarithm of the prediction.
  gamma
};

struct BoostingJob {
  const BinnedRows& rows;
  // The trees take them in turn. Each has a value for every row.
  const std::vector<std::vector<double>>& targets;
  // Of mean 1.
  const std::vector<double>& weights;
  // These rows only tell when to stop.
  const std::vector<bool>& is_held_out;
  TreeLoss loss;
  // By weight.
  float least_leaf;
  // A split must gain so many times what one at a fixed place would by chance.
  double least_gain;
  u64 key;
};

struct Boosted {
  Forest forest;
  // For each column and each of its cuts, how far the splits there lowered the loss.
  std::vector<std::vector<double>> gains;
};

// It keeps the trees up to the one that did best on the held-out rows, which may be none.
Boosted boost(const BoostingJob& job);

}  // namespace kernfit::mlp
