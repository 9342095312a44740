// Training a recipe's candidates side by side. All run on the first few folds, the better half go on to the rest, and
// their held-out predictions decide their shares in the model.
#pragma once

#include "mlp/model/score.hpp"
#include "mlp/train/table_trainer.hpp"

namespace kernfit::mlp {

struct TrainedCandidate {
  struct Net {
    std::size_t fold;
    NetTask task;
    // Empty if it was not trained.
    std::optional<NetResult> result;

    bool is_sound() const { return result && result->training.divergence.empty(); }
  };

  NamedSettings named;
  const std::vector<Fold>* folds;
  std::vector<Net> nets;
  double share = 0;
  // On the first round's folds.
  Metrics metrics;

  // The trained nets that are meant for a model. If an interruption left none, those that were only to score.
  std::vector<Net*> model_nets();
  bool has_sound_net(std::size_t fold) const;
  // The mean of the sound nets that held this fold out, if there are any.
  std::optional<Predictions> predictions(std::size_t fold) const;
};

class Portfolio {
 public:
  Portfolio(const Problem& problem, const TrainOptions& options, std::vector<std::string>& notes);

  const Settings& leading_settings() const { return candidates_[0].named.settings; }
  // The candidates agree on their rows.
  const std::vector<Fold>& folds() const { return *candidates_[0].folds; }
  TimeEstimate estimate() const;
  // It starts afresh each time.
  void train(const Device& device);
  // Throws DivergenceError if every net that took steps diverged. Those under BFGS would hide the user's bad rate.
  void check_rate() const;

  std::vector<TrainedCandidate>& candidates() { return candidates_; }
  const TableTrainer& trainer() const { return trainer_; }
  bool was_interrupted() const { return was_interrupted_; }
  u64 steps() const { return steps_; }
  // Each fold is predicted by a blend that the other folds chose. Without folds it has no rows.
  OutOfFold out_of_fold() const;

 private:
  using Indexes = std::vector<std::size_t>;

  void add_candidate(NamedSettings named);
  void run_round(const Indexes& candidates, bool is_first, const Device& device, double done, double part);
  Indexes survivors();
  // A share for each of all the candidates, from `folds`. Only those `among` get any.
  std::vector<double> choose(Indexes among, Indexes folds) const;
  // A score must do without the recalled rows, and a choice needs them.
  OutOfFold gather(std::size_t candidate, const Indexes& folds, bool is_for_score = false) const;
  std::size_t second_round_nets() const;
  double first_round_part() const;

  const Problem& problem_;
  const TrainOptions& options_;
  int threads_;
  std::vector<NamedSettings> settings_;
  FoldMaker fold_maker_;
  TableTrainer trainer_;
  std::vector<TrainedCandidate> candidates_;
  // The folds begin with those of the first round, which are among those that count in the score.
  std::size_t first_round_folds_ = 0;
  std::size_t scored_folds_ = 0;
  std::size_t most_survivors_ = 1;
  Indexes survivors_;
  // With the classes' weights in the rows', as the nets had them.
  Targets blend_targets_;
  Metric metric_;
  bool was_interrupted_ = false;
  u64 steps_ = 0;
};

}  // namespace kernfit::mlp
