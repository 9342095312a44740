// Scoring many settings on the same folds, as many at once as suits the device.
#pragma once

#include "mlp/train/table_trainer.hpp"
#include "mlp/tune/checkpoint.hpp"

namespace kernfit::mlp {

class CrossValidator {
 public:
  // Given the part of a call's work that is done. Returns false to stop.
  using OnProgress = std::function<bool(double)>;

  CrossValidator(const Problem& problem, const FoldRequest& request, Metric metric, Checkpoint& results,
                 std::vector<std::string>& notes);

  TimeEstimate estimate(const std::vector<Settings>& settings);
  // Adds to the results those of the settings that they lack. Returns false if it was stopped.
  bool run(std::vector<Settings> settings, const Device& device, const OnProgress& on_progress);

  // Each fold counts by its rows' weight, as groups can make them very unequal. One without a value, as an AUC of
  // one class, is left out.
  double mean_score(const std::vector<double>& scores) const;

  const TableTrainer& trainer() const { return trainer_; }
  std::size_t nets() const { return nets_; }
  u64 steps() const { return steps_; }
  // By the metric, of the results that this has added for the latest call.
  std::optional<double> best_score() const { return best_score_; }
  // Why the first net to diverge did, or empty.
  const std::string& divergence() const { return divergence_; }

 private:
  std::vector<NetTask> tasks_for(std::span<const Settings> settings);
  std::size_t wave_size(std::span<const Settings> waiting, const Device& device);
  bool run_wave(std::span<const Settings> settings, const Device& device, const OnProgress& on_progress);
  Metrics score(const Fold& fold, const Predictions& predictions) const;
  void record(const Settings& settings, const std::vector<Metrics>& folds, std::vector<int> best_epochs);

  const Problem& problem_;
  FoldRequest request_;
  Checkpoint& results_;
  Metric metric_;
  TableTrainer trainer_;
  FoldMaker fold_maker_;
  // Each regression target's standard deviation over all the rows.
  std::vector<double> deviations_;
  std::vector<double> fold_weights_;
  std::size_t nets_ = 0;
  u64 steps_ = 0;
  std::optional<double> best_score_;
  std::string divergence_;
};

}  // namespace kernfit::mlp
