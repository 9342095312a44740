#include "mlp/options/settings.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"
#include "mlp/options/recipes.hpp"

namespace kernfit::mlp {
namespace {

constexpr int most_nets = 1000;
constexpr int most_bins = 256;
constexpr double least_effort = 0.01;
constexpr double most_effort = 100;

void require_value(bool holds, std::string_view flag, std::string_view rule, double value) {
  require<OptionError>(holds && std::isfinite(value), "{} must be {}, not {}.", flag, rule, value);
}

void require_fraction(std::string_view flag, double value) {
  require_value(value >= 0 && value < 1, flag, "at least 0 and below 1", value);
}

void require_count(std::string_view flag, int count, int least, int most) {
  require_value(count >= least && count <= most, flag, formatted("from {} to {}", least, most), count);
}

void check(const Settings& settings) {
  require<OptionError>(settings.hidden.size() < max_layers, "--hidden may list at most {} layers.", max_layers - 1);
  for (const int size : settings.hidden) require_value(size > 0, "each size in --hidden", "1 or more", size);
  require_value(settings.rate > 0, "--rate", "above 0", settings.rate);
  require_value(settings.batch > 0, "--batch", "1 or more", settings.batch);
  require_value(settings.epochs > 0, "--epochs", "1 or more", settings.epochs);
  require_value(settings.patience >= 0, "--patience", "0 or more", settings.patience);
  require_value(settings.tolerance >= 0, "--tolerance", "0 or more", settings.tolerance);
  require_value(settings.l2 >= 0, "--l2", "0 or more", settings.l2);
  require_count("--folds", settings.folds, 1, most_nets);
  require_count("--nets", settings.nets, 1, most_nets);
  require_count("--bins", settings.preparation.bins, 0, most_bins);
  require_fraction("--momentum", settings.momentum);
  require_fraction("--validation", settings.preparation.validation);
  require_fraction("--dropout", settings.dropout);
  require<OptionError>(!settings.nesterov || (settings.optimizer == Optimizer::sgd && settings.momentum > 0),
                       "--nesterov needs --optimizer sgd and a --momentum above 0.");
  require<OptionError>(settings.optimizer != Optimizer::lbfgs || settings.dropout == 0,
                       "--dropout makes the loss random, so it does not go with --optimizer lbfgs.");
  require<OptionError>(settings.schedule != Schedule::plateau || settings.patience > 0,
                       "--schedule plateau needs a --patience above 0, which tells it what a plateau is.");
}

Settings completed(Settings settings, const TableSize& size) {
  check(settings);
  require<OptionError>(
      !settings.preparation.is_poisson || settings.preparation.output_activation == Activation::identity,
      "--loss poisson has its own output, the exponential. Leave out --output-activation.");
  if (settings.optimizer == Optimizer::lbfgs) {
    settings.batch = static_cast<int>(size.rows);
    settings.schedule = Schedule::constant;
    settings.precision = std::max(settings.precision, Precision::f32);
  }
  // By all the rows and not by a fold's, so that the folds' nets have one shape.
  settings.batch = static_cast<int>(std::min<std::size_t>(settings.batch, size.rows));
  return settings;
}

}  // namespace

std::vector<NamedSettings> resolve_candidates(const TrainOptions& options, const TableSize& size) {
  require<OptionError>(!options.target.empty(), "name the column to predict with --target.");
  require_value(options.effort >= least_effort && options.effort <= most_effort, "--effort",
                formatted("from {} to {}", least_effort, most_effort), options.effort);
  require<OptionError>(options.effort == 1 || options.recipe != Recipe::plain,
                       "--effort is for the tuned recipe. With plain, set --epochs or --nets.");
  std::vector<NamedSettings> candidates;
  for (NamedSettings& next : apply_recipe(options, size)) {
    next.settings = completed(std::move(next.settings), size);
    // Flags can make two the same.
    if (std::ranges::count(candidates, next.settings, &NamedSettings::settings) == 0)
      candidates.push_back(std::move(next));
  }
  for (const auto& [label, weight] : options.class_weights) {
    require_value(weight >= 0, "the --class-weight of " + in_quotes(label), "0 or more", weight);
  }
  task_from_options(options);
  return candidates;
}

Settings resolve_settings(const TrainOptions& options, const TableSize& size) {
  return resolve_candidates(options, size)[0].settings;
}

Metric ranking_metric(const TrainOptions& options, Task task) {
  return options.metric.value_or(task == Task::regression ? Metric::r2 : Metric::log_loss);
}

std::optional<Task> task_from_options(const TrainOptions& options) {
  std::optional<Task> task;
  std::string_view stated_by;
  const auto imply = [&](bool applies, Task implied, std::string_view flag) {
    if (!applies) return;
    require<OptionError>(task.value_or(implied) == implied, "{} is for {}, so it does not go with the {} given.", flag,
                         implied == Task::regression ? "regression" : "classification", stated_by);
    task = implied;
    stated_by = flag;
  };
  imply(options.task.has_value(), options.task.value_or(Task::regression), "--task");
  imply(options.loss.has_value(), options.loss == Loss::cross_entropy ? Task::classification : Task::regression,
        "--loss");
  imply(options.output_activation.value_or(Activation::identity) != Activation::identity, Task::regression,
        "--output-activation");
  imply(options.balance_classes || !options.class_weights.empty(), Task::classification, "--class-weight");
  imply(options.metric.has_value(), options.metric <= Metric::accuracy ? Task::classification : Task::regression,
        "--metric");
  return task;
}

Method make_method(const Settings& settings, Architecture net, std::size_t rows, int net_number) {
  double parameters = 0;  // In floating point, which absurd sizes cannot overflow.
  for (int layer = 0; layer < net.layers(); ++layer) parameters += (net.sizes[layer] + 1.0) * net.sizes[layer + 1];
  require<OptionError>(parameters <= max_parameters,
                       "this net would have {:.0f} weights, and the most allowed is {}. Use smaller --hidden layers.",
                       parameters, max_parameters);

  const bool decays = settings.optimizer == Optimizer::adamw;
  const Rule sgd_rule = settings.nesterov ? Rule::nesterov : settings.momentum > 0 ? Rule::momentum : Rule::sgd;
  return {.net = std::move(net),
          .rule = settings.optimizer == Optimizer::sgd ? sgd_rule : Rule::adam,
          .run = {.seed = net_number == 0 ? settings.seed
                                          : random_bits(random_key(settings.seed, Draw::net_seeds), net_number),
                  .rows = static_cast<u32>(rows),
                  .batch = static_cast<u32>(settings.batch),
                  .momentum = settings.momentum,
                  .square_momentum = settings.square_momentum,
                  .l2 = decays ? 0 : settings.l2,
                  .weight_decay = decays ? settings.l2 : 0,
                  .dropout = settings.dropout},
          .uses_lbfgs = settings.optimizer == Optimizer::lbfgs,
          .lbfgs = {.keeps_all_curvature = settings.keeps_all_curvature, .least_gain = 1e-15, .least_scale = 0},
          .relative_l2 = settings.relative_l2};
}

}  // namespace kernfit::mlp
