#include "mlp/trial.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "core/format.hpp"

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
  const Architecture& net = method.net;
  // Under the absolute loss, one output's change of sign can be a hundredth of the movement.
  if (operand_bytes == 4) return net.objective == Objective::absolute ? 2e-2 : 2e-3;
  const bool has_kinks = net.activation == Activation::relu || net.output_activation == Activation::relu ||
                         net.objective == Objective::absolute;
  return has_kinks ? 0.15 : method.rule == Rule::adam ? 6e-2 : 3e-3;
}

constexpr int categories = 5;

// The first column is a number, and of the others every fourth is a category and every fifth has gaps.
Samples<double> random_samples(const Architecture& net, int features, std::size_t rows, std::mt19937& random) {
  std::normal_distribution<float> normal;
  Samples<double> samples{rows, features + net.labels()};
  for (std::size_t row = 0; row < rows; ++row) {
    for (int column = 0; column < features; ++column) {
      const double value = column % 4 == 3 ? static_cast<double>(random() % (categories + 1)) - 1 : normal(random);
      samples.values.push_back(column % 5 == 2 && random() % 8 == 0 ? NAN : value);
    }
    // Targets follow the first column, so that gradients do not just cancel over a large batch.
    const double hint = samples.values[row * samples.width] + 0.5;
    for (int target = 0; target + 1 < net.labels(); ++target) {
      const auto value = static_cast<float>(hint + normal(random));
      const auto count = static_cast<int>(std::abs(value) * 1.5);
      samples.values.push_back(net.objective == Objective::softmax    ? count * 5 % net.outputs()
                               : net.objective == Objective::poisson  ? count
                               : net.objective == Objective::logistic ? (value > 0 ? 1.0 : 0.0)
                                                                      : value);
    }
    samples.values.push_back(row % 7 == 3 ? 0 : 0.5 + static_cast<double>(random() % 5) / 4);
  }
  return samples;
}

DataView<double> random_data(const Architecture& net, int features, std::mt19937& random) {
  // Exact in f32.
  const auto near = [&](double middle) {
    return std::round(1024 * middle + std::uniform_int_distribution(-200, 200)(random)) / 1024;
  };
  DataView<double> view;
  for (int input = 0; input < net.inputs(); ++input) {
    const int column = input % features;
    const InputRule<double> number{near(0), near(1), input % 3 == 1 ? near(1) : INFINITY, near(0)};
    const InputRule<double> match{static_cast<double>(random() % categories), 0, near(-1), near(0)};
    const InputRule<double> wave{near(1), near(0.3), near(-1), 0};
    view.inputs.push_back({column, column % 4 != 3 ? number : random() % 2 == 0 ? match : wave});
  }
  const bool is_scaled = net.objective < Objective::poisson;
  for (int target = 0; target + 1 < net.labels(); ++target) {
    view.labels.push_back({features + target, {is_scaled ? near(0) : 0, is_scaled ? near(1) : 1}});
  }
  view.labels.push_back({features + net.labels() - 1, {.gain = near(1)}});
  view.class_weights.resize(net.objective == Objective::softmax ? net.outputs() : 0);
  for (double& weight : view.class_weights) weight = near(1);
  return view;
}

struct Lesson {
  RunSettings run;
  double rate = 0.003;
  // The net then sits out.
  int most_rounds = 1 << 20;
};

// The first epoch is cut after its first step. Returns both epochs' losses for each net.
std::vector<std::array<double, 2>> train_for_two_epochs(Engine& engine, const std::vector<Lesson>& lessons) {
  std::vector<std::array<double, 2>> losses(lessons.size());
  std::vector<StepRange> next(lessons.size());
  for (int round = 0;; ++round) {
    std::vector<StepRequest> requests;
    for (std::size_t net = 0; net < lessons.size(); ++net) {
      StepRange& range = next[net];
      if (range.epoch == 2 || round >= lessons[net].most_rounds) continue;
      const u32 batches = lessons[net].run.batches_per_epoch();
      range.batches = std::min({round == 0 ? 1 : batches, batches - range.first_batch, engine.max_steps(net)});
      range.rate = lessons[net].rate / (range.epoch + 1);
      requests.push_back({net, range});
      range.first_batch += range.batches;
      if (range.first_batch == batches) range = {range.epoch + 1};
    }
    if (requests.empty()) return losses;
    const std::vector<double> own = engine.train(requests);
    for (std::size_t index = 0; index < requests.size(); ++index)
      losses[requests[index].net].at(requests[index].range.epoch) += own[index];
  }
}

constexpr std::array<std::size_t, 1> first_net{0};

}  // namespace

template <class Real>
void Data<Real>::link() {
  view.parts[Part::training] = {&samples, &training};
  view.parts[Part::scored] = {&samples, &scored};
}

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

  // Every third trial trains on all the samples, with a column for each input.
  const bool is_direct = number % 3 == 1;
  const int features = is_direct ? net.inputs() : divide_up(net.inputs(), 2);
  auto& [wide, narrow] = data;
  for (u32 row = 0; wide.training.size() < rows; ++row) {
    if (row % 4 == 0) wide.scored.push_back(row);
    if (row % 4 != 0 || is_direct) wide.training.push_back(row);
  }
  wide.samples = random_samples(net, features, wide.training.back() + 1, random);
  wide.view = random_data(net, features, random);
  wide.link();
  examples = reference::load(wide.view, Part::training);

  narrow.samples = {wide.samples.rows, wide.samples.width, {wide.samples.values.begin(), wide.samples.values.end()}};
  narrow.training = wide.training;
  narrow.scored = wide.scored;
  narrow.view = {rounded<float>(wide.view.inputs),
                 rounded<float>(wide.view.labels),
                 {wide.view.class_weights.begin(), wide.view.class_weights.end()}};
  narrow.link();
}

std::string Trial::description() const {
  const Architecture& net = method.net;
  return formatted("{} batch {} activation {} output {} objective {} rule {} dropout {}", joined(net.sizes, "-"),
                   method.run.batch, static_cast<int>(net.activation), static_cast<int>(net.output_activation),
                   static_cast<int>(net.objective), static_cast<int>(method.rule), method.run.dropout);
}

template <class Real>
Weights expect_like_reference(const Trial& trial, const EngineMaker<Real>& make, int operand_bytes) {
  const std::unique_ptr<Engine> engine = make({trial.job<Real>()});
  SCOPED_TRACE(trial.description() + " on " + engine->plan(0));
  const Architecture& net = trial.method.net;
  reference::Trainer expected(trial.method, trial.start, trial.examples);
  const double loss_tolerance = operand_bytes == 8 ? 1e-11 : operand_bytes == 4 ? 2e-5 : 3e-3;
  const auto expect_loss = [&](const Weights& weights) {
    EXPECT_NEAR(engine->measure(first_net, Part::training)[0] / reference::total_loss(net, weights, trial.examples), 1,
                loss_tolerance);
  };

  const Lesson lesson{trial.method.run};
  const std::array<double, 2> losses = train_for_two_epochs(*engine, {lesson})[0];
  for (u32 epoch = 0; epoch < 2; ++epoch) {
    EXPECT_NEAR(losses.at(epoch) / expected.train_epoch(epoch, lesson.rate / (epoch + 1)), 1, loss_tolerance);
  }
  Weights weights = engine->weights(0);
  EXPECT_LT(relative_error(weights, expected.weights(), trial.start), movement_tolerance(trial.method, operand_bytes));
  expect_loss(weights);
  const std::vector<double> logits =
      reference::logits(net, weights, reference::load(*trial.job<double>().data, Part::scored));
  EXPECT_LT(relative_error(engine->logits(first_net, Part::scored)[0], logits, std::vector<double>(logits.size())),
            loss_tolerance);

  engine->restore_weights(first_net);
  EXPECT_EQ(engine->weights(0), trial.start);
  expect_loss(trial.start);
  return weights;
}

void expect_same_among_others(const Trial& trial, const EngineMaker<float>& make) {
  SCOPED_TRACE(trial.description());
  DataView<float> other_fold = *trial.job<float>().data;
  std::swap(other_fold.parts[Part::training], other_fold.parts[Part::scored]);
  other_fold.inputs[0].rule.offset += 1;

  std::vector jobs(6, trial.job<float>());
  jobs[1].data = &other_fold;
  jobs[1].method.run.rows = other_fold.parts[Part::training].size();
  if (std::vector<int>& sizes = jobs[2].method.net.sizes; sizes.size() > 2 && sizes[1] > 1) --sizes[1];
  jobs[5].method.run.l2 += 1;
  jobs[5].method.run.dropout /= 2;
  std::vector<Lesson> lessons;
  for (Job<float>& job : jobs) {
    job.method.run.seed += lessons.size();
    job.start = initial_weights(job.method.net, job.method.run.seed);
    lessons.push_back({job.method.run});
  }
  lessons[0].rate = 1e30;
  lessons[3].most_rounds = 1;
  lessons[5].rate *= 2;

  const std::unique_ptr<Engine> net_count = make(jobs);
  const auto losses = train_for_two_epochs(*net_count, lessons);
  const std::vector<std::size_t> sound{5, 1, 2, 3, 4};
  const std::vector<double> measured = net_count->measure(sound, Part::scored);
  const std::vector<std::vector<double>> logits = net_count->logits(sound, Part::scored);
  for (std::size_t index = 0; index < sound.size(); ++index) {
    const std::size_t net = sound[index];
    const std::unique_ptr<Engine> alone = make({jobs[net]});
    EXPECT_EQ(train_for_two_epochs(*alone, {lessons[net]})[0], losses[net]) << net;
    EXPECT_TRUE(alone->weights(0) == net_count->weights(net)) << net;
    EXPECT_EQ(alone->measure(first_net, Part::scored)[0], measured[index]) << net;
    EXPECT_TRUE(alone->logits(first_net, Part::scored)[0] == logits[index]) << net;
  }

  // Each goes back to its own.
  const Weights kept = net_count->weights(4);
  net_count->keep_weights(std::span(sound).last(1));
  net_count->restore_weights(sound);
  EXPECT_TRUE(net_count->weights(4) == kept);
  EXPECT_EQ(net_count->weights(1)[0], static_cast<float>(jobs[1].start[0]));
}

template <class Real>
void expect_logits_like_reference(const Trial& trial, const PredictorMaker<Real>& make) {
  SCOPED_TRACE(trial.description());
  const Data<double>& data = std::get<Data<double>>(trial.data);
  RowList all(data.samples.rows);
  std::iota(all.begin(), all.end(), 0);
  std::array views{data.view, data.view};
  std::array weights{trial.start, trial.start};
  std::ranges::reverse(views[1].inputs);
  std::ranges::reverse(weights[1]);

  const std::vector<std::vector<double>> logits =
      make({{&views[0].inputs, &weights[0]}, {&views[1].inputs, &weights[1]}})
          ->logits(std::get<Data<Real>>(trial.data).samples);
  for (std::size_t net = 0; net < 2; ++net) {
    views.at(net).parts[Part::scored].rows = &all;
    const std::vector<double> expected =
        reference::logits(trial.method.net, weights.at(net), reference::load(views.at(net), Part::scored));
    EXPECT_LT(relative_error(logits.at(net), expected, std::vector<double>(expected.size())),
              sizeof(Real) == 8 ? 1e-13 : 1e-5);
  }
}

template Weights expect_like_reference(const Trial&, const EngineMaker<float>&, int);
template Weights expect_like_reference(const Trial&, const EngineMaker<double>&, int);
template void expect_logits_like_reference(const Trial&, const PredictorMaker<float>&);
template void expect_logits_like_reference(const Trial&, const PredictorMaker<double>&);

}  // namespace kernfit::mlp::testing
