// What boosted trees find in a net's training rows: which features bear on the target, and at which values.
#pragma once

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

// A place between two neighbouring values of a feature where the target changes.
struct Step {
  double below;
  double above;
  // Its part of all the trees' gain.
  double share;
};

struct Relevance {
  // The feature's part of the gain. All are 0 if the trees found nothing.
  double share = 0;
  // In rising order. None for categories.
  std::vector<Step> steps;
};

// One for each feature. Only `rows` are looked at, and they must have weight.
std::vector<Relevance> find_relevance(const Problem& problem, const RowList& rows, u64 key);

// What a net makes of a feature's relevance.
struct Emphasis {
  // Multiplies the size of its inputs, but for the steps. With 0 it has none.
  double gate = 1;
  // Those that get an input, in rising order.
  std::vector<Step> steps;
};

std::vector<Emphasis> choose_emphases(const std::vector<Relevance>& relevance, const InputStyle& style);

}  // namespace kernfit::mlp
