// Choosing training options by cross-validation, with many nets in training at once. See docs/tuning.md.
#pragma once

#include <string_view>

#include "kernfit/cluster.hpp"
#include "kernfit/train.hpp"

namespace kernfit {

/// The values to try for one training option.
struct TuneAxis {
  /// The option's flag without its dashes: "rate", "hidden", "output-activation".
  std::string name;
  /// As the flag would take them.
  std::vector<std::string> values;

  /// Reads `rate=1e-4:1e-1:8:log`, `dropout=0,0.1`, `activation=relu,gelu` or `hidden=64|128,128`. Throws OptionError.
  static TuneAxis parse(std::string_view text);
};

struct TuneProgress {
  /// From 0 to 1 in the search, and again for the winner's model.
  double fraction = 0;
  double seconds = 0;
  /// By the metric that ranks them, among the settings that have finished their latest round.
  std::optional<double> best_score;
  bool is_training_winner = false;
};

struct TuneOptions {
  /// What all the settings share. Its `folds`, `nets`, `test` and `importance` concern only the winner's model, and its
  /// `on_progress` is not called.
  TrainOptions training;
  /// Every combination is a setting; the last axis runs fastest. With none, `training` itself is cross-validated.
  std::vector<TuneAxis> axes;
  int folds = 5;
  /// Tries only this many settings, drawn at random. 0 tries all.
  std::size_t trials = 0;
  /// With 24 settings or more, short runs come first, and only the best third go on from each.
  bool halving = true;
  /// Results are saved in this file as they come, and those already there are not worked out again.
  std::filesystem::path checkpoint;
  /// The ranks that share the search. Only rank 0 uses the checkpoint and trains the winner.
  Cluster* cluster = nullptr;
  bool train_winner = true;
  /// Called on the calling thread, at least every few tenths of a second. Return false to stop.
  std::function<bool(const TuneProgress&)> on_progress;
};

/// A setting, and how it fared.
struct Trial {
  /// `dropped` is by halving, and `unfinished` by an interruption.
  enum class Status { finished, dropped, unfinished, diverged };

  /// Its place in the grid.
  std::uint64_t index = 0;
  /// One for each axis.
  std::vector<std::string> values;
  Status status = Status::unfinished;
  /// R² or accuracy on each held-out fold, from its longest run. Empty if it diverged or never ran.
  std::vector<double> scores;
  /// Their mean, by the folds' rows, and their standard deviation; or NaN.
  double score = 0;
  double spread = 0;
  /// The means over the folds. A result from a checkpoint of release 0.1 has only that of `score`.
  Metrics metrics;
  /// The most epochs that this run was allowed, and the median of those that its nets kept.
  int epochs = 0;
  int best_epoch = 0;
};

struct TuneResult {
  Task task = Task::regression;
  std::vector<TuneAxis> axes;
  int folds = 0;
  Metric metric = Metric::r2;
  /// The best by `metric` first. Longer runs come before shorter ones, whatever their scores.
  std::vector<Trial> trials;
  /// Whether the folds behind the first score also chose the setting or the epoch.
  bool is_optimistic = false;
  bool was_interrupted = false;
  /// `TuneOptions::training` with the first trial's values, and what `train` gave for it. If that failed, a note says
  /// why.
  TrainOptions best;
  std::optional<TrainResult> winner;

  /// What the search trained, without what the checkpoint held.
  std::size_t nets = 0;
  std::uint64_t steps = 0;
  /// "cpu" or "cuda:N".
  std::string device;
  std::vector<std::string> notes;
  /// `compile` and `train` are the search's.
  TrainResult::Seconds seconds;
};

/// Throws OptionError or DeviceError for options that no table could make right. `tune` makes the same check.
/// Returns the task, if the options alone settle it.
std::optional<Task> check_options(const TuneOptions& options);

/// Throws DivergenceError if every setting diverges.
TuneResult tune(const Table& table, const TuneOptions& options);

/// A row for each trial.
Table trials_table(const TuneResult& result);
/// An SVG chart of the scores along each axis.
void write_tuning_plot(const TuneResult& result, const std::filesystem::path& path);

}  // namespace kernfit
