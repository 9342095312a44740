// The training options with the recipe's defaults filled in, and checked.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/engine.hpp"

namespace kernfit::mlp {

struct Settings {
  std::vector<int> hidden;
  Activation activation;
  Activation output_activation;
  Optimizer optimizer;
  double rate;
  double momentum;
  bool nesterov;
  Schedule schedule;
  int batch;
  int epochs;
  int patience;
  double tolerance;
  double validation;
  double l2;
  double dropout;
  Scale scale;
  Precision precision;
  u64 seed;
};

// Throws OptionError.
Settings resolve_settings(const TrainOptions& options);

// The task that the options state or imply, if any. Throws OptionError if they disagree.
std::optional<Task> task_from_options(const TrainOptions& options);

Method make_method(const Settings& settings, Architecture net, std::size_t rows);

}  // namespace kernfit::mlp
