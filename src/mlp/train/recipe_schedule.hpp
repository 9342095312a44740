// The schedule that a table's settings give: each epoch's rate, early stopping and divergence.
#pragma once

#include "mlp/train/epoch_choice.hpp"
#include "mlp/train/schedule.hpp"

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

class RecipeSchedule final : public TrainingSchedule {
 public:
  // `weights` is the total of each part but the training rows, and 0 for one that is not measured. With `choice`,
  // the validation loss comes from that.
  RecipeSchedule(const Settings& settings, const RunSettings& run, const ByPart<double>& weights,
                 std::optional<EpochChoice> choice = {})
      : settings_(&settings), run_(run), weights_(weights), choice_(std::move(choice)) {}

  void restart() override;
  StepRange next_steps(u32 most_batches) override;
  bool record_steps(const StepRange& range, double loss) override;
  void interrupt() override;
  bool is_over() const override;
  bool has_diverged() const override { return !training_.divergence.empty(); }
  TrainProgress progress() const override;

  bool measures(Part part) const override;
  void begin(double untrained_loss) override;
  void record_loss(Part part, double loss) override;
  bool reads_logits() const override { return choice_.has_value(); }
  void record_logits(const std::vector<double>& logits) override;
  void record_convergence() override { has_converged_ = true; }
  void conclude(double loss) override;
  bool close_epoch() override;
  bool restores_best() const override;

  Training& training() { return training_; }
  // For the scored rows, at epochs that they did not choose. Empty if the net's last weights serve.
  std::vector<double> chosen_logits() const { return choice_ ? choice_->logits() : std::vector<double>(); }

 private:
  u32 phases() const;
  double rate_at(u32 phase) const;
  bool keeps_last() const;
  void check_loss(double loss, double allowed_factor);

  const Settings* settings_;
  RunSettings run_;
  ByPart<double> weights_;
  std::optional<EpochChoice> choice_;
  bool has_converged_ = false;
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
