// Honest predictions for a fold that also picks its net's epoch: each half of the rows is predicted at the epoch that
// was best for the other.
#pragma once

#include <cmath>

#include "mlp/data/folds.hpp"

namespace kernfit::mlp {

class EpochChoice {
 public:
  EpochChoice(const Targets& targets, const Fold& fold, const Architecture& net);

  // Takes the logits of the fold's scored rows after an epoch. Returns the summed loss of its validation rows.
  double record(const std::vector<double>& logits);
  void restart() {
    least_losses_.fill(INFINITY);
    chosen_.clear();
  }
  // Empty before the first epoch.
  const std::vector<double>& logits() const { return chosen_; }

 private:
  double row_loss(const double* logits, u32 row) const;

  const Targets* targets_;
  const Fold* fold_;
  const Architecture* net_;
  // For each scored row.
  std::vector<double> weights_;
  std::array<double, 2> least_losses_{INFINITY, INFINITY};
  std::vector<double> chosen_;
};

}  // namespace kernfit::mlp
