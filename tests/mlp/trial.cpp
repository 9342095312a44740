#include "mlp/trial.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "core/format.hpp"
#include "mlp/reference.hpp"

namespace kernfit::mlp::testing {
namespace {

// |actual - expected| / |expected - origin|, which is NaN if anything is.
double relative_error(const std::vector<double>& actual, const std::vector<double>& expected,
                      const std::vector<double>& origin) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    size += std::pow(expected[i] - origin[i], 2);
  }
  return std::sqrt(error / size);
}

// A value that rounding moves across a kink changes its gradient outright, and Adam magnifies the rounding of a
// gradient near zero, so those need more room than smooth cases do. f64 pins the logic down exactly.
double movement_tolerance(const Method& method, int operand_bytes) {
  if (operand_bytes == 8) return 1e-9;
  if (operand_bytes == 4) return 2e-3;
  const Architecture& net = method.net;
  const bool has_kinks = net.activation == Activation::relu || net.output_activation == Activation::relu ||
                         net.objective == Objective::absolute;
  return has_kinks ? 0.15 : method.rule == Rule::adam ? 6e-2 : 3e-3;
}

Samples<double> random_samples(const Architecture& net, std::size_t rows, std::mt19937& random) {
  std::normal_distribution<float> normal;
  Samples<double> samples{rows, std::vector<double>(rows * net.inputs())};
  for (double& input : samples.inputs) input = normal(random);
  for (std::size_t row = 0; row < rows; ++row) {
    // Targets follow the first input, so that gradients do not just cancel over a large batch.
    const double hint = samples.inputs[row * net.inputs()] + 0.5;
    for (int target = 0; target + 1 < net.answers(); ++target) {
      const auto value = static_cast<float>(hint + normal(random));
      const auto count = static_cast<int>(std::abs(value) * 1.5);
      samples.answers.push_back(net.objective == Objective::softmax    ? count * 5 % net.outputs()
                                : net.objective == Objective::poisson  ? count
                                : net.objective == Objective::logistic ? (value > 0 ? 1.0 : 0.0)
                                                                       : value);
    }
    samples.answers.push_back(row % 7 == 3 ? 0 : 0.5 + static_cast<double>(random() % 5) / 4);
  }
  return samples;
}

}  // namespace

Trial::Trial(int number, const ShapeRange& range) {
  std::mt19937 random(number);
  const auto draw = [&](std::pair<int, int> ends) {
    return ends.first + static_cast<int>(random() % (ends.second - ends.first + 1));
  };
  Architecture& net = method.net;
  net.activation = static_cast<Activation>(number % 6);
  net.objective = static_cast<Objective>((number + number / 6 * 2) % 6);
  if (net.objective < Objective::poisson)
    net.output_activation = static_cast<Activation>((number / 2 + number % 3) % 6);
  net.sizes = {draw(range.inputs)};
  for (int layers = draw(range.hidden_layers); layers > 0; --layers) net.sizes.push_back(draw(range.width));
  const int outputs = number % 4 == 0 ? range.outputs.first : draw(range.outputs);
  net.sizes.push_back(net.objective == Objective::softmax ? std::max(outputs, 3) : outputs);

  constexpr std::array rules{Rule::sgd, Rule::adam, Rule::momentum, Rule::nesterov, Rule::adam};
  const bool is_adamw = number % rules.size() == 4;
  method.rule = rules.at(number % rules.size());
  const auto batch = static_cast<u32>(draw(range.batch));
  // Small batches get enough steps to cross the groups in which rows are fetched. Every third trial ends on a batch of
  // one row.
  const u32 rows = batch * (batch == 1 ? 150 : batch < 16 ? 37 : 3) + (number % 3 == 0 ? 1 : random() % batch);
  method.run = {.seed = random(),
                .rows = rows,
                .batch = batch,
                .momentum = 0.8,
                .l2 = is_adamw ? 0 : 0.02 * batch,
                .weight_decay = is_adamw ? 2.0 : 0,
                .dropout = (number + number / 6) % 2 == 0 ? 0.25 : 0};
  start = initial_weights(net, method.run.seed);
  for (double& weight : start) weight = static_cast<float>(weight);
  samples = random_samples(net, rows, random);
}

std::string Trial::description() const {
  const Architecture& net = method.net;
  return formatted("{} batch {} activation {} output {} objective {} rule {} dropout {}", joined(net.sizes, "-"),
                   method.run.batch, static_cast<int>(net.activation), static_cast<int>(net.output_activation),
                   static_cast<int>(net.objective), static_cast<int>(method.rule), method.run.dropout);
}

template <class Real>
Weights expect_like_reference(const Trial& trial, const EngineMaker<Real>& make, int operand_bytes) {
  const Samples<Real> samples = converted<Real>(trial.samples);
  const std::unique_ptr<Engine> engine = make({trial.method, trial.start, {&samples}});
  SCOPED_TRACE(trial.description() + " on " + engine->plan());
  reference::Trainer expected(trial.method, trial.start, trial.samples);
  const double loss_tolerance = operand_bytes == 8 ? 1e-11 : operand_bytes == 4 ? 2e-5 : 3e-3;

  const u32 batches = trial.method.run.batches_per_epoch();
  for (u32 epoch = 0; epoch < 2; ++epoch) {
    const double rate = 0.003 / (epoch + 1);
    double loss = 0;
    for (u32 done = 0, count = 1; done < batches; done += count) {
      count = std::min({done == 0 && epoch == 0 ? 1 : batches, batches - done, engine->max_stretch()});
      loss += engine->train({epoch, done, count, rate});
    }
    EXPECT_NEAR(loss / expected.train_epoch(epoch, rate), 1, loss_tolerance);
  }
  Weights weights = engine->weights();
  EXPECT_LT(relative_error(weights, expected.weights(), trial.start), movement_tolerance(trial.method, operand_bytes));
  EXPECT_NEAR(engine->measure(0) / reference::total_loss(trial.method.net, weights, trial.samples), 1, loss_tolerance);

  engine->restore_weights();
  EXPECT_EQ(engine->weights(), trial.start);
  EXPECT_NEAR(engine->measure(0) / reference::total_loss(trial.method.net, trial.start, trial.samples), 1,
              loss_tolerance);
  return weights;
}

template <class Real>
void expect_logits_like_reference(const Trial& trial, Predictor<Real>& predictor) {
  SCOPED_TRACE(trial.description());
  Samples<Real> samples = converted<Real>(trial.samples);
  samples.answers.clear();
  const std::vector<Real> logits = predictor.logits(samples);
  const std::vector<double> expected = reference::logits(trial.method.net, trial.start, trial.samples);
  EXPECT_LT(relative_error({logits.begin(), logits.end()}, expected, std::vector<double>(expected.size())),
            sizeof(Real) == 8 ? 1e-13 : 1e-5);
}

template Weights expect_like_reference(const Trial&, const EngineMaker<float>&, int);
template Weights expect_like_reference(const Trial&, const EngineMaker<double>&, int);
template void expect_logits_like_reference(const Trial&, Predictor<float>&);
template void expect_logits_like_reference(const Trial&, Predictor<double>&);

}  // namespace kernfit::mlp::testing
