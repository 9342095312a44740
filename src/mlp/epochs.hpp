// The loop over epochs: the rate's schedule, early stopping, divergence and progress. It is the same on every device.
#pragma once

#include "mlp/settings.hpp"

namespace kernfit::mlp {

// One for each of the engine's sets of samples.
struct SetSize {
  Rows purpose;
  std::size_t rows;
};

struct Training {
  Weights weights;
  double train_loss = 0;
  std::vector<EpochRecord> history;
  int best_epoch = 0;
  u64 steps = 0;
  Stop stop = Stop::epochs;
  double seconds = 0;
};

// Throws DivergenceError.
Training run_epochs(Engine& engine, const Settings& settings, const RunSettings& run, const std::vector<SetSize>& sets,
                    const std::function<bool(const TrainProgress&)>& on_progress);

}  // namespace kernfit::mlp
