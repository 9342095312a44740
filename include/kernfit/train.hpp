// Training neural nets on a table. docs/training.md gives the maths and every default.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernfit/activation.hpp"
#include "kernfit/model.hpp"

namespace kernfit {

/// `plain` is one textbook net. `tuned`, the default, blends the best of several candidates, which may improve between
/// releases.
enum class Recipe { plain, tuned };
enum class Loss { squared, absolute, huber, poisson, cross_entropy };
/// `lbfgs` takes all the rows at once, and an epoch is one of its iterations.
enum class Optimizer { adam, adamw, sgd, lbfgs };
enum class Schedule { constant, cosine, linear, inverse_sqrt, plateau, one_cycle };
enum class Scale { standard, minmax, robust, none };
/// The first three are for classes. Each is a mean over the targets, and `auc` over each class against the rest.
enum class Metric { log_loss, auc, accuracy, rmse, mae, r2 };
/// Those that suit the task. One that the rows cannot give is NaN.
using Metrics = std::map<Metric, double>;

/// Mean losses for a row, on the scaled target and without the L2 penalty. For an ensemble, the mean over its nets.
struct EpochRecord {
  /// From 1.
  int epoch = 0;
  double rate = 0;
  /// Taken as the epoch ran, so with dropout on.
  double train_loss = 0;
  std::optional<double> validation_loss;
  std::optional<double> test_loss;
};

struct TrainProgress {
  /// The part of the most epochs allowed that is done, from 0 to 1.
  double fraction = 0;
  int max_epochs = 0;
  double seconds = 0;
  /// The epoch in progress, with its training loss so far and the latest of its other losses.
  EpochRecord epoch;
};

/// Whatever is left unset comes from the recipe, or from the data.
struct TrainOptions {
  ColumnList target;
  /// All the usable columns, if empty.
  ColumnList features;
  ColumnList drop;
  /// Columns to treat as categories even though they hold numbers.
  ColumnList categorical;
  /// A column of row weights.
  std::string weight;
  /// Rows with the same value in this column are held out together.
  std::string group;
  /// A column of dates or numbers. Folds are then blocks of time, and the score is measured forwards. The tuned recipe
  /// takes the first date among the features, unless this is "none".
  std::string time;
  /// Rows to report on. They influence nothing. The table must outlive the call.
  const Table* test = nullptr;

  std::optional<Task> task;
  std::optional<Recipe> recipe;
  /// Scales the tuned recipe's work: how many candidates it tries, and for how long.
  double effort = 1;
  /// What blends the candidates, ranks the settings of `tune` and measures importance. It is log loss or R² if unset.
  std::optional<Metric> metric;
  /// The rows are cut into this many folds, and each net holds one out. With 1, none does.
  std::optional<int> folds;
  /// The size of the ensemble. Its nets take the folds in turn. If it is set, the best candidate is used alone.
  std::optional<int> nets;
  /// An empty list gives a linear model.
  std::optional<std::vector<int>> hidden;
  std::optional<Activation> activation;
  std::optional<Activation> output_activation;
  std::optional<Loss> loss;

  std::optional<Optimizer> optimizer;
  std::optional<double> rate;
  /// SGD's momentum, or Adam's first decay rate.
  std::optional<double> momentum;
  bool nesterov = false;
  std::optional<Schedule> schedule;
  std::optional<int> batch;
  std::optional<int> epochs;

  /// Stop after this many epochs without a gain of `tolerance` in the monitored loss; 0 never stops early.
  std::optional<int> patience;
  std::optional<double> tolerance;
  /// The fraction of rows to hold out for validation. With 0, the training loss is monitored. If it is unset, the
  /// tuned recipe validates on each net's fold.
  std::optional<double> validation;
  /// The L2 penalty, or AdamW's weight decay.
  std::optional<double> l2;
  std::optional<double> dropout;

  /// Gives each class the same total weight.
  bool balance_classes = false;
  /// By label; other classes have weight 1.
  std::map<std::string, double> class_weights;

  std::optional<Scale> scale;
  /// Each numeric feature also gets up to this many inputs that rise in turn between its quantiles.
  std::optional<int> bins;
  /// `mixed` lets a GPU's matrix products take fp16 operands. It gives way to f32 wherever that could do harm.
  std::optional<Precision> precision;
  std::uint64_t seed = 0;
  /// Fills `TrainResult::importance`. It needs held-out or test rows.
  bool importance = false;
  /// Without `importance`, fills it from one shuffle of a few held-out rows, if there are any. That takes little time.
  bool rough_importance = false;
  Compute compute;

  /// Called on the calling thread, at least every few tenths of a second. Return false to stop with the best model so
  /// far. It does not change the result otherwise.
  std::function<bool(const TrainProgress&)> on_progress;
};

/// `converged` is L-BFGS's: no step lowers the loss.
enum class Stop { epochs, patience, interrupted, converged };
enum class Rows { train, validation, test, out_of_fold };

/// How much worse `TrainResult::metric` gets when one column is shuffled among the scored rows.
struct Importance {
  std::string column;
  /// The mean over several shuffles, and their standard deviation.
  double fall = 0;
  double spread = 0;
};

/// One of the tuned recipe's settings, and its part in the model.
struct Candidate {
  std::string name;
  double share = 0;
  /// On the folds that all the candidates ran. Empty if there was no choice to make, or if it diverged.
  Metrics metrics;
};

struct TrainResult {
  Model model;
  /// The largest share first. The epochs, history and plan below are the first one's.
  std::vector<Candidate> candidates;

  /// R² (the mean over targets) or accuracy, on the best rows at hand: test, else out of fold, else validation, else
  /// training.
  double score = 0;
  Rows score_on = Rows::train;
  std::size_t score_rows = 0;
  /// Whether those rows also set the weights or chose the epoch.
  bool is_optimistic = false;
  std::optional<double> test_score;
  /// Each row is predicted by the nets that held it out, at an epoch and in a blend that other rows chose.
  std::optional<double> out_of_fold_score;
  /// Only under the plateau schedule, which a fold steers.
  bool folds_chose_epoch = false;
  /// Those predictions, row-major, for each row of the table: each target, or each class's probability. NaN for a row
  /// that no net held out, and empty without folds.
  std::vector<double> out_of_fold;
  /// The column by which the held-out rows come after their nets' training rows, or empty.
  std::string time;
  /// On the rows of `score`.
  Metrics metrics;
  /// The one that `importance` is in.
  Metric metric = Metric::r2;
  /// For each regression target, in its own units, on the rows of `score`.
  std::vector<double> rms_errors;
  /// The returned model's mean loss on the training rows.
  double train_loss = 0;
  /// The most important first, on the rows of `score`.
  std::vector<Importance> importance;

  /// The rows with a target, held-out ones included.
  std::size_t rows = 0;
  std::size_t dropped_rows = 0;
  /// Whole epochs run, by the net that ran longest.
  int epochs = 0;
  /// The epoch whose weights the model has (an ensemble's median); 0 if it was stopped within the first.
  int best_epoch = 0;
  /// Of all the nets that were trained.
  std::uint64_t steps = 0;
  Stop stop = Stop::epochs;
  std::vector<EpochRecord> history;

  /// "cpu" or "cuda:N".
  std::string device;
  /// How the work was laid out. It is for people, and its wording may change.
  std::string plan;
  Precision precision = Precision::f32;
  /// What was left out, assumed or changed, for the user to see.
  std::vector<std::string> notes;
  struct Seconds {
    double total = 0;
    double compile = 0;
    /// In the epochs, with their shuffling and losses.
    double train = 0;
  } seconds;
};

/// Throws OptionError or DeviceError for options that no table could make right. `train` makes the same check.
/// Returns the task, if the options alone settle it.
std::optional<Task> check_options(const TrainOptions& options);

/// The same seed, version, device and thread count give the same bits. Throws DivergenceError if the loss blows up.
TrainResult train(const Table& table, const TrainOptions& options);

/// The history as tab-separated text.
void write_loss_log(const std::vector<EpochRecord>& history, const std::filesystem::path& path);
/// The history as an SVG chart.
void write_loss_plot(const TrainResult& result, const std::filesystem::path& path);

}  // namespace kernfit
