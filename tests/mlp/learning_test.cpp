// What training learns from awkward data, and under each loss and weighting.
#include <array>
#include <cmath>

#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

class Learning : public OnEachDevice {};

TEST_P(Learning, TargetsNear200000WithNoOptions) {
  const Table table = make_table(1000, [](double a, double b) { return 200'000 + 50'000 * curved(a, b); });
  TrainOptions options{.target = "y", .compute = {GetParam()}};
  if (!is_optimised) {
    options.effort = 0.2;
    options.nets = 2;
    options.hidden = {32, 32};
  }
  const TrainResult result = train(table, options);
  EXPECT_GT(result.score, 0.99);
  EXPECT_NEAR(predictions(result.model, table)[0], table.columns[2].numbers[0], 10'000);
  EXPECT_LT(result.rms_errors.at(0), 3000);
  if (GetParam() == "cpu") return;

  // The smooth candidate wins here, and never takes fp16. A lone net does.
  options.nets = 1;
  const TrainResult lone = train(table, options);
  EXPECT_EQ(lone.precision, Precision::mixed);
  EXPECT_GT(lone.score, 0.99);
}

TEST_P(Learning, UsesAFeatureNear1Point7e9BesideAConstantOne) {
  Table table = make_table(400, [](double a, double) { return a; });
  for (double& time : table.columns[0].numbers) time = 1.7e9 + 500 * time;
  std::ranges::fill(table.columns[1].numbers, 0.1);
  for (const Scale scale : {Scale::standard, Scale::minmax, Scale::robust}) {
    const TrainResult result = train_here(table, {.scale = scale});
    EXPECT_GT(result.score, 0.99);
    // The constant taught the net nothing, so another value there must change nothing.
    Table changed = table;
    std::ranges::fill(changed.columns[1].numbers, 1000);
    EXPECT_EQ(predictions(result.model, changed), predictions(result.model, table));
  }
}

TEST_P(Learning, HugeAndTinyNumbers) {
  for (const double unit : {1e300, 1e-300}) {
    Table table = make_table(400, curved);
    for (Column& column : table.columns) {
      for (double& value : column.numbers) value *= unit;
    }
    EXPECT_GT(train_here(table).score, 0.98);
  }
}

TEST_P(Learning, TheGradientIsThatOfTheReportedLossForThreeTargets) {
  Table table = make_table(60, curved);
  table.columns.push_back(Column::of_numbers("u", make_table(60, std::multiplies()).columns[2].numbers));
  table.columns.push_back(Column::of_numbers("v", make_table(60, std::minus()).columns[2].numbers));
  // One small step of gradient descent lowers the loss by rate × |gradient|². For a linear net the gradient's norm
  // follows from the residuals, so a loss that averaged over the targets while the gradient summed would be 3× off.
  constexpr double rate = 1e-6;
  const TrainResult result = train_here(table, {.target = "y,u,v",
                                                .hidden = std::vector<int>(),
                                                .optimizer = Optimizer::sgd,
                                                .rate = rate,
                                                .batch = 60,
                                                .epochs = 1,
                                                .l2 = 0,
                                                .scale = Scale::none,
                                                .precision = Precision::f64});
  const Table predicted = result.model.predict(table).table;
  double loss = 0;
  double squared_norm = 0;
  for (const Column& column : predicted.columns) {
    std::array<double, 3> gradient{};
    for (std::size_t row = 0; row < 60; ++row) {
      const double error = column.numbers[row] - table.column(column.name).numbers[row];
      loss += error * error / 2 / 60;
      for (std::size_t k = 0; k < 3; ++k) gradient.at(k) += error * (k < 2 ? table.columns[k].numbers[row] : 1) / 60;
    }
    for (const double part : gradient) squared_norm += part * part;
  }
  EXPECT_NEAR(result.train_loss, loss, 1e-12);
  EXPECT_NEAR((result.history[0].train_loss - result.train_loss) / rate / squared_norm, 1, 1e-4);
}

TEST_P(Learning, TextLabelsWithEarlyStoppingAndAClassOfOneRow) {
  Table table = make_labelled(600);
  table.columns[2].labels.emplace_back("lonely");
  table.columns[2].codes[7] = 3;
  const TrainResult result = train_here(table, {.epochs = 500, .patience = 5, .validation = 0.25});
  EXPECT_EQ(result.stop, Stop::patience);
  EXPECT_EQ(result.score_on, Rows::validation);
  EXPECT_EQ(result.score_rows, 150U);
  EXPECT_GT(result.score, 0.93);
  EXPECT_EQ(result.model.classes(), (std::vector<std::string>{"high", "lonely", "low", "mid"}));

  const Table corner{{Column::of_numbers("b", {-0.9}), Column::of_numbers("a", {-0.9})}};
  const Table predicted = result.model.predict(corner, {.probabilities = true, .compute = {GetParam()}}).table;
  EXPECT_EQ(predicted.columns[0].labels[predicted.columns[0].codes[0]], "low");
  EXPECT_GT(predicted.column("p_low").numbers[0], 0.99);
}

TEST_P(Learning, TwoValuesAreClassesUnlessTheOptionsSayOtherwise) {
  const Table table = make_table(400, [](double a, double b) { return a > b ? 5 : -1; });
  const TrainResult result = train_here(table);
  EXPECT_EQ(result.model.classes(), (std::vector<std::string>{"-1", "5"}));
  EXPECT_GT(result.score, 0.97);
  EXPECT_EQ(train_here(table, {.task = Task::regression}).model.task(), Task::regression);
}

TEST_P(Learning, ShortAndWeightlessBatches) {
  EXPECT_GT(train_here(make_table(20, curved), {.epochs = 200}).score, 0.95);
  const TrainResult last_of_one = train_here(make_table(401, curved));
  EXPECT_EQ(last_of_one.steps, 9U * last_of_one.epochs);
  EXPECT_GT(last_of_one.score, 0.9);

  // Only one row in 25 counts, and the others hold nonsense.
  Table table = make_table(1000, curved);
  std::vector<double> weights(1000);
  for (std::size_t row = 0; row < 1000; ++row) (row % 25 == 0 ? weights[row] : table.columns[2].numbers[row]) = 1e9;
  table.columns.push_back(Column::of_numbers("w", weights));
  EXPECT_GT(train_here(table, {.weight = "w", .rate = 0.003, .batch = 10, .patience = 0}).score, 0.9);
}

// With nothing to learn from, each loss has a known best constant.
TEST_P(Learning, EachLossFindsItsOwnCentre) {
  const Table table{{Column::of_numbers("x", {0, 0, 0, 0, 0}), Column::of_numbers("y", {0, 1, 1, 2, 16}),
                     Column::of_numbers("w", {1, 1, 1, 1, 4})}};
  const auto centre = [&](Loss loss, const char* weight) {
    const TrainResult result = train_here(table, {.features = "x",
                                                  .weight = weight,
                                                  .hidden = std::vector<int>(),
                                                  .loss = loss,
                                                  .rate = 0.2,
                                                  .schedule = Schedule::cosine,
                                                  .epochs = 500,
                                                  .patience = 0,
                                                  .scale = Scale::none,
                                                  .precision = Precision::f32});
    return predictions(result.model, table)[0];
  };
  EXPECT_NEAR(centre(Loss::squared, ""), 4, 0.02);
  EXPECT_NEAR(centre(Loss::squared, "w"), 8.5, 0.02);
  EXPECT_NEAR(centre(Loss::poisson, ""), 4, 0.02);
  EXPECT_NEAR(centre(Loss::absolute, ""), 1, 0.02);
  EXPECT_NEAR(centre(Loss::huber, ""), 4.0 / 3, 0.02);
}

TEST_P(Learning, ClassWeightsMoveTheOdds) {
  const Table table{{Column::of_numbers("x", {0, 0, 0, 0}), Column::of_text("y", {"no", "no", "no", "yes"})}};
  const auto chance = [&](TrainOptions options) {
    options.schedule = Schedule::cosine;
    options.epochs = 400;
    options.patience = 0;
    return train_here(table, options).model.predict(table, {.probabilities = true}).table.column("p_yes").numbers[0];
  };
  EXPECT_NEAR(chance({}), 0.25, 0.01);
  EXPECT_NEAR(chance({.balance_classes = true}), 0.5, 0.01);
  EXPECT_NEAR(chance({.class_weights = {{"yes", 9}}}), 0.75, 0.01);
}

TEST_P(Learning, AnOutputActivationCanReachTheWholeTarget) {
  const Table table = make_table(400, [](double a, double b) { return 300 + 100 * (a + b); });
  for (const Activation output : {Activation::sigmoid, Activation::tanh, Activation::silu}) {
    EXPECT_GT(train_here(table, {.output_activation = output}).score, 0.97);
  }
}

TEST_P(Learning, MixedPrecisionGivesWayWhereFp16WouldHarm) {
  Table wide = make_table(400, std::plus());
  for (double& value : wide.columns[0].numbers) value *= 1e5;
  const TrainResult unscaled = train_here(wide, {.rate = 1e-3, .scale = Scale::none, .precision = Precision::mixed});
  EXPECT_EQ(unscaled.precision, Precision::f32);
  EXPECT_EQ(has_note(unscaled.notes, "fp16 cannot hold the inputs"), GetParam() == "cuda");

  // One row's weight makes its gradient overflow, which no look at the inputs shows.
  Table heavy = make_table(5000, curved);
  heavy.columns.push_back(Column::of_numbers("w", std::vector(5000, 1.0)));
  heavy.columns[3].numbers[0] = 1e6;
  heavy.columns[2].numbers[0] = 3;
  const TrainResult weighted = train_here(heavy, {.weight = "w", .epochs = 5});
  EXPECT_EQ(weighted.precision, Precision::f32);
  EXPECT_EQ(has_note(weighted.notes, "trained again in f32"), GetParam() == "cuda");
}

KERNFIT_ON_EACH_DEVICE(Learning);

}  // namespace
}  // namespace kernfit::testing
