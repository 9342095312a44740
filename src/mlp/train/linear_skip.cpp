#include "mlp/train/linear_skip.hpp"

#include <Eigen/Cholesky>

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

bool can_hold_skip(const Architecture& net) {
  constexpr int most_inputs = 256;
  const bool passes_through =
      net.activation == Activation::relu || net.activation == Activation::gelu || net.activation == Activation::silu;
  return passes_through && net.objective <= Objective::huber && net.output_activation == Activation::identity &&
         net.layers() > 1 && net.inputs() <= most_inputs &&
         4 * net.outputs() <= *std::min_element(net.sizes.begin() + 1, net.sizes.end() - 1);
}

// A row for each input and one for the bias, and a column for each target.
Eigen::MatrixXd least_squares(const Problem& problem, const Fold& fold, const Architecture& net) {
  constexpr std::size_t most_rows = 4096;
  // Inputs that are never set, or that repeat others, get no large weights.
  constexpr double ridge = 1e-6;
  const LabelledTable& data = problem.data();
  const RowList rows = data.targets.weighted(fold.rows[Part::training]);
  const Shuffle order(rows.size(), 0);
  const int inputs = net.inputs();
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(inputs + 1, inputs + 1);
  Eigen::MatrixXd right = Eigen::MatrixXd::Zero(inputs + 1, net.outputs());
  Eigen::VectorXd values = Eigen::VectorXd::Ones(inputs + 1);
  for (u32 place = 0; place < std::min(rows.size(), most_rows); ++place) {
    const u32 row = rows[order(place)];
    for (int input = 0; input < inputs; ++input) {
      const auto& [column, rule] = fold.transform.inputs[input];
      values[input] =
          make_input(rule, problem.encoding().features[column].numbers.storage.apply(data.features.value(column, row)));
    }
    const double weight = data.targets.weights[row];
    normal.selfadjointView<Eigen::Lower>().rankUpdate(values, weight);
    for (int target = 0; target < net.outputs(); ++target)
      right.col(target) += weight * fold.transform.targets[target].apply(data.targets.values[target][row]) * values;
  }
  normal.diagonal().array() += ridge * normal(inputs, inputs);
  return normal.ldlt().solve(right);
}

}  // namespace

void add_linear_skip(const Problem& problem, const Fold& fold, const Architecture& net, Weights& weights) {
  if (!can_hold_skip(net)) return;
  const Eigen::MatrixXd linear = least_squares(problem, fold, net);
  if (!linear.allFinite()) return;
  // Units 2t and 2t + 1 hold target t and its negative.
  const int units = 2 * net.outputs();
  const auto sign = [](int unit) { return unit % 2 == 0 ? 1.0 : -1.0; };
  for_each_parameter(net, [&](std::size_t index, int layer, int input, int output) {
    if (layer + 1 == net.layers())
      weights[index] = input / 2 == output ? sign(input) : 0;
    else if (output < units && layer == 0)
      weights[index] = sign(output) * linear(input, output / 2);
    else if (output < units)
      weights[index] = input / 2 == output / 2 ? sign(input) * sign(output) : 0;
  });
}

}  // namespace kernfit::mlp
