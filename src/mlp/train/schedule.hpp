// What one net does in each epoch: its rate, early stopping and divergence. An engine runs the steps.
#pragma once

#include "mlp/options/settings.hpp"

namespace kernfit::mlp {

struct Training {
  // Why it failed, as a message for the user, or empty.
  std::string divergence;
  double train_loss = 0;
  std::vector<EpochRecord> history;
  int best_epoch = 0;
  u64 steps = 0;
  Stop stop = Stop::epochs;
};

int median_epoch(std::vector<int> epochs);

// Losses arrive as sums over rows.
class TrainingSchedule {
 public:
  // `weights` is each part's total, and 0 for one that is not measured.
  TrainingSchedule(const Settings& settings, const RunSettings& run, const ByPart<double>& weights)
      : settings_(&settings), run_(run), weights_(weights) {}

  void begin(double untrained_loss);
  StepRange next_steps(u32 most_batches) const;
  // Returns whether that ended an epoch. `record_loss` and `close_epoch` then follow.
  bool record_steps(const StepRange& range, double loss);
  bool measures(Part part) const { return weights_[part] > 0; }
  void record_loss(Part part, double loss);
  // Returns whether these are the best weights so far.
  bool close_epoch();
  void interrupt();

  bool is_over() const;
  bool has_diverged() const { return !training_.divergence.empty(); }
  // Once it is over: whether the net should go back to its best weights.
  bool restores_best() const;
  // With the loss of the final weights on the training rows.
  void conclude(double loss);

  TrainProgress progress() const;
  Training& training() { return training_; }

 private:
  u32 phases() const;
  double rate_at(u32 phase) const;
  bool keeps_last() const;
  void check_loss(double loss, double allowed_factor);

  const Settings* settings_;
  RunSettings run_;
  ByPart<double> weights_;
  double untrained_loss_ = 0;
  Training training_;
  EpochRecord record_;
  int epoch_ = 0;
  // Of this epoch.
  u32 batches_done_ = 0;
  double loss_sum_ = 0;
  double best_loss_ = INFINITY;
  int epochs_without_gain_ = 0;
  int cuts_ = 0;
};

}  // namespace kernfit::mlp
