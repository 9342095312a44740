#include "mlp/options/recipes.hpp"

#include <algorithm>
#include <array>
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

// `smooth` has no steps or dropout and cuts its inputs off only far out, so it suits simulators and follows a trend
// outwards.
enum class Kind { stepped, smooth, linear };

// One of the tuned recipe's candidates. docs/tuned-recipe.md says what each is for.
struct Variant {
  const char* name;
  Kind kind;
  InputStyle style;
  double rate;
  double decay;
  double dropout;
};

// In the order in which more effort adds them.
constexpr std::array variants{
    Variant{"ramps", Kind::stepped, {.steps = 128, .step_width = 1}, 2e-3, 1, 0.1},
    Variant{"smooth", Kind::smooth, {.least_gate = 0.1, .reach = 0.75}, 1e-2, 0.05, 0},
    Variant{
        "light", Kind::stepped, {.number_size = 2, .steps = 128, .step_width = 1, .least_gate = 0.5}, 3e-3, 0.1, 0.02},
    Variant{"steps", Kind::stepped, {.number_size = 0.5, .tail_size = 0.1, .steps = 128}, 2e-3, 2, 0.25},
    Variant{"fine", Kind::stepped, {.steps = 256, .step_size = 0.15, .step_width = 0.5}, 2e-3, 0.5, 0.2},
    Variant{"gated",
            Kind::stepped,
            {.number_size = 2, .steps = 128, .step_width = 0.3, .gate_power = 0.75},
            2e-3,
            0.5,
            0.05},
    Variant{
        "coarse", Kind::stepped, {.number_size = 2, .steps = 32, .step_size = 0.4, .step_width = 1}, 4e-3, 0.3, 0.1},
    Variant{"dropout", Kind::stepped, {.steps = 128}, 2e-3, 1, 0.3},
    Variant{
        "ungated", Kind::stepped, {.number_size = 2, .steps = 128, .step_width = 1, .gate_power = 0}, 6e-3, 0.05, 0.1},
    Variant{"decayed", Kind::stepped, {.number_size = 0.25, .tail_size = 0.1, .steps = 128}, 2e-3, 3, 0.2},
};
// It costs next to nothing, so it joins any other two.
constexpr Variant linear{"linear", Kind::linear, {.gate_power = 0}, 1e-2, 0.05, 0};
// With fewer, a fold is too small to choose an epoch.
constexpr std::size_t least_rows_to_validate = 40;
constexpr std::size_t least_rows_to_fold = 8;
// For regression it is relative to the loss, so it fades where there is no noise.
constexpr double bfgs_penalty = 2;

// How much the tuned recipe does for a table of this many rows. The work grows about as their square root.
struct Effort {
  Effort(double rows, double factor)
      : nets(rows <= 100'000     ? 8
             : rows <= 1'000'000 ? 4
                                 : 2),
        folds(static_cast<int>(std::clamp(rows / enough_to_score, 8.0, 100.0))),
        width(rows <= 100'000 ? 128 : 256),
        batch(static_cast<int>(std::bit_floor(
            static_cast<u64>(std::clamp(std::min(rows / 10, 1.2 * std::sqrt(rows) + 64), 16.0, 2048.0))))) {
    // The factor goes to more candidates and to longer runs alike.
    const double usual = rows <= 100'000 ? 5 : 3;
    candidates = std::clamp<std::size_t>(std::lround(usual * std::sqrt(factor)), 1, variants.size());
    length = factor * usual / static_cast<double>(candidates);
    constexpr double least_steps = 3000;
    const double for_large = 45 * std::pow(16'000 / rows, 0.35);
    epochs = static_cast<int>(
        std::max(std::lround(length * std::clamp(std::max(least_steps * batch / rows, for_large), 3.0, 300.0)), 1L));
  }

  static constexpr double enough_to_score = 12'500;
  int nets;
  int folds;
  int width;
  int batch;
  std::size_t candidates;
  // Of a run, over the usual one.
  double length;
  int epochs;
};

double parameters_of(const std::vector<int>& hidden, const TableSize& size) {
  double count = 0;
  auto inputs = static_cast<double>(size.inputs);
  for (const int units : hidden) count += (std::exchange(inputs, units) + 1) * units;
  return count + (inputs + 1) * size.outputs;
}

// A small net converges under full BFGS, if the table leaves time for enough iterations and the flags do not describe a
// run of another optimiser. A rate or batch alone is for the candidates that have one. Returns whether the options now
// say so.
bool choose_bfgs(TrainOptions& options, Kind kind, const TableSize& size, const Effort& effort) {
  constexpr double most_parameters = 1500;
  constexpr double multiply_adds = 1.5e10;
  constexpr double least_iterations = 100;
  const bool asks_for_steps =
      (options.epochs && (options.rate || options.batch || options.schedule || options.momentum)) ||
      options.dropout > 0;
  if (options.optimizer ? options.optimizer != Optimizer::lbfgs : asks_for_steps) return false;
  const std::vector<int> hidden =
      options.hidden.value_or(kind == Kind::linear ? std::vector<int>() : std::vector{20, 20});
  const double parameters = parameters_of(hidden, size) + static_cast<double>(size.inputs * options.bins.value_or(0) *
                                                                              (hidden.empty() ? 1 : hidden[0]));
  const double iterations = multiply_adds / (parameters * (3 * static_cast<double>(size.rows) + 6 * parameters));
  if (parameters > most_parameters || iterations < least_iterations) return false;
  const double most_iterations = size.rows < least_rows_to_validate ? 200 : 2000;
  options.hidden = hidden;
  options.optimizer = Optimizer::lbfgs;
  options.epochs =
      options.epochs.value_or(std::lround(std::ceil(effort.length * std::min(iterations, most_iterations))));
  options.rate = options.momentum = std::nullopt;
  options.batch.reset();
  options.schedule.reset();
  options.patience = options.patience.value_or(100);
  options.tolerance = options.tolerance.value_or(0);
  options.l2 = options.l2.value_or(size.task == Task::classification ? bfgs_penalty : 0);
  return true;
}

Settings tuned_settings(TrainOptions options, const Variant& variant, const TableSize& size, const Effort& effort) {
  const bool is_smooth = variant.kind != Kind::stepped;
  InputStyle style = variant.style;
  // Bins that the user asks for take the place of the steps, and so do none.
  if (options.bins) style.steps = 0;
  // The user who turns scaling off wants the numbers as they are.
  if (options.scale == Scale::none) style.gate_power = 0;
  if (options.scale) style.reach = 0;
  const bool has_own_l2 = options.l2.has_value();
  const bool uses_bfgs = is_smooth && choose_bfgs(options, variant.kind, size, effort);
  const bool is_folded = !options.validation && size.rows >= least_rows_to_fold;
  options.nets = options.nets.value_or(options.folds > 1 ? options.folds.value_or(1) : effort.nets);
  options.folds = options.folds.value_or(is_folded ? std::min<std::size_t>(effort.folds, size.groups) : 1);
  const int width = is_smooth ? effort.width / 2 : effort.width;
  options.hidden =
      options.hidden.value_or(variant.kind == Kind::linear ? std::vector<int>() : std::vector{width, width});
  options.activation = options.activation.value_or(is_smooth ? Activation::silu : Activation::relu);
  options.optimizer = options.optimizer.value_or(Optimizer::adamw);
  options.rate = options.rate.value_or(variant.rate);
  options.schedule = options.schedule.value_or(Schedule::one_cycle);
  options.batch = options.batch.value_or(effort.batch);
  options.epochs = options.epochs.value_or(
      options.optimizer == Optimizer::lbfgs ? std::lround(std::ceil(200 * effort.length)) : effort.epochs);
  options.dropout = options.dropout.value_or(options.optimizer == Optimizer::lbfgs ? 0 : variant.dropout);
  if (options.schedule != Schedule::plateau) options.patience = options.patience.value_or(0);
  if (options.optimizer == Optimizer::adamw) options.l2 = options.l2.value_or(variant.decay);

  Settings settings = plain_recipe(options);
  settings.square_momentum = 0.95;
  settings.keeps_all_curvature = uses_bfgs;
  settings.relative_l2 = uses_bfgs && !has_own_l2 && size.task == Task::regression ? bfgs_penalty : 0;
  settings.has_linear_skip = is_smooth;
  settings.preparation.validates_on_fold = !options.validation && size.rows >= least_rows_to_validate;
  settings.preparation.scale = options.scale.value_or(is_smooth ? Scale::standard : Scale::robust);
  settings.preparation.style = style;
  return settings;
}

}  // namespace

std::vector<NamedSettings> apply_recipe(const TrainOptions& options, const TableSize& size) {
  if (options.recipe == Recipe::plain) return {{"plain", plain_recipe(options)}};
  const Effort effort(static_cast<double>(size.rows), options.effort);
  std::vector<Variant> chosen(variants.begin(), variants.begin() + static_cast<std::ptrdiff_t>(effort.candidates));
  if (chosen.size() > 1) chosen.push_back(linear);
  std::vector<NamedSettings> candidates;
  candidates.reserve(chosen.size());
  for (const Variant& variant : chosen)
    candidates.push_back({variant.name, tuned_settings(options, variant, size, effort)});
  return candidates;
}

}  // namespace kernfit::mlp
