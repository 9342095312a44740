#include "mlp/train/array_options.hpp"

#include "core/require.hpp"
#include "mlp/data/arrays.hpp"

namespace kernfit::mlp::arrays {
namespace {

void check_net_options(const NetOptions& options) {
  const bool is_adam = options.optimizer == Optimizer::adam;
  require<OptionError>(options.optimizer != Optimizer::adamw, "a NetTrainer's optimiser is adam, sgd or lbfgs.");
  require<OptionError>(options.momentum >= 0 && (is_adam ? options.momentum < 1 : options.momentum <= 1) &&
                           options.square_momentum >= 0 && options.square_momentum < 1,
                       "a momentum must lie between 0 and 1.");
  require<OptionError>(options.epsilon > 0 && options.batch > 0, "epsilon and the batch size must be above 0.");
  require<OptionError>(options.l2 >= 0 && options.tolerance >= 0,
                       "the penalty (l2, or alpha) and the tolerance must be 0 or more.");
}

}  // namespace

Method method_of(Architecture net, const NetData& data, const NetOptions& options, u64 earlier_steps) {
  check_net_options(options);
  const std::size_t all_rows = rows_of(data, net);
  require<InputError>(all_rows > 0, "there are no rows to train on.");
  const std::size_t rows = data.training_rows.empty() ? all_rows : data.training_rows.size();
  const bool uses_lbfgs = options.optimizer == Optimizer::lbfgs;
  const Rule sgd_rule = options.momentum == 0 ? Rule::sgd : options.nesterov ? Rule::nesterov : Rule::momentum;
  return {.net = std::move(net),
          .rule = options.optimizer == Optimizer::adam ? Rule::adam : sgd_rule,
          // A trainer that takes over from another must not repeat its shuffles.
          .run = {.seed = random_bits(options.seed, earlier_steps),
                  .rows = static_cast<u32>(rows),
                  .batch = static_cast<u32>(uses_lbfgs ? rows : std::min<std::size_t>(options.batch, rows)),
                  .momentum = options.momentum,
                  .square_momentum = options.square_momentum,
                  .epsilon = std::max(options.epsilon, options.precision == Precision::f64 ? 0 : 1e-37),
                  .earlier_steps = earlier_steps,
                  .shuffles = options.shuffle,
                  .reports_objective = options.l2 > 0 || data.weights},
          .uses_lbfgs = uses_lbfgs,
          .lbfgs = {options.tolerance}};
}

}  // namespace kernfit::mlp::arrays
