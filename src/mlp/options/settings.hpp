// The training options with the recipe's defaults filled in, and checked.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp {

// How the tuned recipe makes inputs. An input's size sets how fast a net learns from it.
struct InputStyle {
  // These two are for robust scaling, which cuts off outliers and gives a heavy tail an input of its own.
  double number_size = 1;
  double tail_size = 0.25;
  double category_size = 0.5;
  // The most inputs, of all the features together, that rise where trees found the target to change.
  int steps = 0;
  double step_size = 0.25;
  // From 0, for a sharp step, to 1, for one that reaches to its neighbours.
  double step_width = 0;
  // A feature's size goes as this power of its share in the trees' gain, down to `least_gate`.
  double gate_power = 0.25;
  double least_gate = 0;
  // If above 0, a standard-scaled number is cut off so many times its usual range beyond that range.
  double reach = 0;

  bool operator==(const InputStyle&) const = default;
};

// What decides a net's rows and numbers. Settings that agree here can share their folds.
struct Preparation {
  double validation;
  // Whether a net's held-out fold also chooses its epoch.
  bool validates_on_fold;
  Scale scale;
  Scale target_scale;
  // None under the plain recipe.
  std::optional<InputStyle> style;
  int bins;
  Activation output_activation;
  bool is_poisson;
  bool balance_classes;
  std::map<std::string, double> class_weights;

  bool operator==(const Preparation&) const = default;
};

struct Settings {
  Preparation preparation;
  // With 1, nothing is held out but the validation rows.
  int folds;
  int nets;
  std::vector<int> hidden;
  Activation activation;
  std::optional<Loss> loss;
  Optimizer optimizer;
  double rate;
  double momentum;
  double square_momentum;
  bool nesterov;
  Schedule schedule;
  int batch;
  int epochs;
  int patience;
  double tolerance;
  double l2;
  double dropout;
  Precision precision;
  u64 seed;
  // For L-BFGS: see `Method`.
  bool keeps_all_curvature = false;
  double relative_l2 = 0;
  // Whether the net starts as the best linear fit.
  bool has_linear_skip = false;

  bool operator==(const Settings&) const = default;
};

struct NamedSettings {
  std::string name;
  Settings settings;
};

// What a recipe may know of the data.
struct TableSize {
  std::size_t rows = 1;
  // The most pieces that they can be cut into.
  std::size_t groups = 1;
  // About so many, without bins or steps.
  std::size_t inputs = 1;
  int outputs = 1;
  Task task = Task::regression;
};

// The candidates that the options ask for, the leading one first. They agree on the folds and nets. Throws OptionError.
std::vector<NamedSettings> resolve_candidates(const TrainOptions& options, const TableSize& size);
// The leading one.
Settings resolve_settings(const TrainOptions& options, const TableSize& size);

// The task that the options state or imply, if any. Throws OptionError if they disagree.
std::optional<Task> task_from_options(const TrainOptions& options);

// The choice of an epoch is kept from the rows that score it, but that of a rate cannot be.
inline bool folds_steer_training(const Settings& settings) {
  return settings.preparation.validates_on_fold && settings.schedule == Schedule::plateau;
}

// What ranks settings and columns.
Metric ranking_metric(const TrainOptions& options, Task task);

// For one of an ensemble or one fold of a trial, which trains on `rows`.
Method make_method(const Settings& settings, Architecture net, std::size_t rows, int net_number);

}  // namespace kernfit::mlp
