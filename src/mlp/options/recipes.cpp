#include "mlp/options/recipes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kernfit::mlp {
namespace {

// scikit-learn's defaults, but for SGD's momentum and the scaling.
Settings plain_recipe(const TrainOptions& options) {
  const Optimizer optimizer = options.optimizer.value_or(Optimizer::adam);
  const Scale scale = options.scale.value_or(Scale::standard);
  const int folds = options.folds.value_or(1);
  return {.preparation = Preparation{.validation = options.validation.value_or(0),
                                     .scale = scale,
                                     .target_scale = scale,
                                     .bins = options.bins.value_or(0),
                                     .output_activation = options.output_activation.value_or(Activation::identity),
                                     .is_poisson = options.loss == Loss::poisson,
                                     .balance_classes = options.balance_classes,
                                     .class_weights = options.class_weights},
          .folds = folds,
          .nets = options.nets.value_or(folds),
          .hidden = options.hidden.value_or(std::vector{100}),
          .activation = options.activation.value_or(Activation::relu),
          .loss = options.loss,
          .optimizer = optimizer,
          .rate = options.rate.value_or(1e-3),
          .momentum = options.momentum.value_or(optimizer == Optimizer::sgd ? 0 : 0.9),
          .square_momentum = 0.999,
          .nesterov = options.nesterov,
          .schedule = options.schedule.value_or(Schedule::constant),
          .batch = options.batch.value_or(200),
          .epochs = options.epochs.value_or(200),
          .patience = options.patience.value_or(10),
          .tolerance = options.tolerance.value_or(1e-4),
          .l2 = options.l2.value_or(optimizer == Optimizer::adamw ? 1e-2 : 1e-4),
          .dropout = options.dropout.value_or(0),
          .precision = options.precision.value_or(Precision::mixed),
          .seed = options.seed};
}

// How much the tuned recipe does for a table of this many rows. The work grows about as their square root.
struct Effort {
  explicit Effort(double rows)
      : nets(rows <= 100'000     ? 8
             : rows <= 1'000'000 ? 4
                                 : 2),
        folds(static_cast<int>(std::clamp(rows / enough_to_score, 8.0, 100.0))),
        width(rows <= 100'000 ? 128 : 256),
        batch(static_cast<int>(std::bit_floor(
            static_cast<u64>(std::clamp(std::min(rows / 10, 1.2 * std::sqrt(rows) + 64), 16.0, 2048.0))))) {
    constexpr double least_steps = 3000;
    const double for_large = 50 * std::pow(16'000 / rows, 0.35);
    epochs = static_cast<int>(std::lround(std::clamp(std::max(least_steps * batch / rows, for_large), 3.0, 300.0)));
  }

  static constexpr double enough_to_score = 12'500;
  int nets;
  int folds;
  int width;
  int batch;
  int epochs;
};

// docs/training.md says what each part is for.
Settings tuned_recipe(TrainOptions options, const TableSize& size) {
  // With fewer, a fold is too small to choose an epoch, and every row is needed.
  constexpr std::size_t least_rows_to_fold = 40;
  constexpr std::size_t inputs_for_bins = 256;
  constexpr std::size_t most_bins = 16;
  const Effort effort(static_cast<double>(size.rows));
  const bool is_folded = !options.validation && size.rows >= least_rows_to_fold;
  options.nets = options.nets.value_or(options.folds > 1 ? options.folds.value_or(1) : effort.nets);
  options.folds = options.folds.value_or(is_folded ? std::min<std::size_t>(effort.folds, size.groups) : 1);
  options.hidden = options.hidden.value_or(std::vector{effort.width, effort.width});
  options.bins =
      options.bins.value_or(std::min(most_bins, inputs_for_bins / std::max<std::size_t>(size.numeric_features, 1)));
  options.optimizer = options.optimizer.value_or(Optimizer::adamw);
  options.rate = options.rate.value_or(6e-3);
  options.schedule = options.schedule.value_or(Schedule::one_cycle);
  options.batch = options.batch.value_or(effort.batch);
  options.epochs = options.epochs.value_or(options.optimizer == Optimizer::lbfgs ? 200 : effort.epochs);
  options.dropout = options.dropout.value_or(options.optimizer == Optimizer::lbfgs ? 0 : 0.1);
  if (options.schedule != Schedule::plateau) options.patience = options.patience.value_or(0);
  if (options.optimizer == Optimizer::adamw) options.l2 = options.l2.value_or(0.05);

  Settings settings = plain_recipe(options);
  settings.square_momentum = 0.95;
  settings.preparation.validates_on_fold = !options.validation;
  settings.preparation.scale = options.scale.value_or(Scale::robust);
  settings.preparation.shapes_inputs = true;
  return settings;
}

}  // namespace

Settings apply_recipe(const TrainOptions& options, const TableSize& size) {
  return options.recipe == Recipe::plain ? plain_recipe(options) : tuned_recipe(options, size);
}

}  // namespace kernfit::mlp
