// The training options with the recipe's defaults filled in, and checked.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp {

// What decides a net's rows and numbers. Settings that agree here can share their folds.
struct Preparation {
  double validation;
  // Whether a net's held-out fold also chooses its epoch.
  bool validates_on_fold;
  Scale scale;
  Scale target_scale;
  // Gives each kind of input the size that suits the tuned recipe, clips outliers, and makes waves of many categories.
  bool shapes_inputs;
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
};

// What a recipe may know of the data.
struct TableSize {
  std::size_t rows = 1;
  // The most pieces that they can be cut into.
  std::size_t groups = 1;
  std::size_t numeric_features = 1;
  Task task = Task::regression;
};

// Throws OptionError.
Settings resolve_settings(const TrainOptions& options, const TableSize& size);

// The task that the options state or imply, if any. Throws OptionError if they disagree.
std::optional<Task> task_from_options(const TrainOptions& options);

// For one of an ensemble or one fold of a trial, which trains on `rows`.
Method make_method(const Settings& settings, Architecture net, std::size_t rows, int net_number);

}  // namespace kernfit::mlp
