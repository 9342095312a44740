// Schedules, stopping, divergence and repeatability.
#include <cmath>

#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

class Epochs : public OnEachDevice {};

Table noisy_table() {
  std::mt19937 random(3);
  std::normal_distribution<double> noise;
  return make_table(100, [&](double a, double) { return a + noise(random); });
}

TEST_P(Epochs, ARateThatBlowsUpIsAnError) {
  const Table table = make_table(400, curved);
  for (const TrainOptions& options :
       {TrainOptions{.optimizer = Optimizer::sgd, .rate = 50}, TrainOptions{.rate = 1e4}, TrainOptions{.rate = 1e30},
        TrainOptions{.optimizer = Optimizer::sgd, .rate = 1e4, .batch = 400, .epochs = 1}}) {
    EXPECT_TRUE(fails_with<DivergenceError>("Try a lower rate", [&] { train_here(table, options); }));
  }
}

TEST_P(Epochs, EarlyStoppingRestoresTheBestWeights) {
  const Table table = noisy_table();
  TrainOptions options{
      .hidden = std::vector{32, 32}, .epochs = 1000, .patience = 15, .tolerance = 0, .validation = 0.4};
  const TrainResult stopped = train_here(table, options);
  EXPECT_EQ(stopped.epochs, stopped.best_epoch + 15);
  EXPECT_EQ(std::ranges::min(stopped.history, {}, &EpochRecord::validation_loss).epoch, stopped.best_epoch);
  options.epochs = stopped.best_epoch;
  EXPECT_EQ(predictions(train_here(table, options).model, table), predictions(stopped.model, table));
}

TEST_P(Epochs, SchedulesSetEachEpochsRate) {
  const Table table = make_table(100, curved);
  const auto third_of_four = [&](Schedule schedule) {
    return train_here(table, {.rate = 0.01, .schedule = schedule, .epochs = 4}).history.at(2).rate;
  };
  EXPECT_DOUBLE_EQ(third_of_four(Schedule::constant), 0.01);
  EXPECT_DOUBLE_EQ(third_of_four(Schedule::cosine), 0.005);
  EXPECT_DOUBLE_EQ(third_of_four(Schedule::linear), 0.005);
  EXPECT_DOUBLE_EQ(third_of_four(Schedule::inverse_sqrt), 0.01 / std::sqrt(3));

  // No gain is ever this large, so every second epoch is a plateau.
  const TrainResult plateau =
      train_here(table, {.rate = 0.01, .schedule = Schedule::plateau, .patience = 2, .tolerance = 99});
  EXPECT_EQ(plateau.epochs, 11);
  EXPECT_DOUBLE_EQ(plateau.history.back().rate, 0.01 / 625);
}

TEST_P(Epochs, TheSameSeedGivesTheSameBits) {
  const Table table = make_labelled(500);
  const auto file = [&](std::uint64_t seed) {
    const Scratch scratch;
    train_here(
        table,
        {.hidden = std::vector{40, 30}, .batch = 200, .epochs = 5, .validation = 0.1, .dropout = 0.1, .seed = seed})
        .model.save(scratch.path("model"));
    return contents(scratch.path("model"));
  };
  EXPECT_TRUE(file(7) == file(7));
  EXPECT_FALSE(file(7) == file(8));
}

TEST_P(Epochs, TestRowsInfluenceNothing) {
  const Table table = make_table(300, curved);
  const Table wild = make_table(50, [](double a, double) { return 1e7 * a; }, 2);
  const TrainResult tested = train_here(table, {.test = &wild});
  EXPECT_EQ(predictions(tested.model, table), predictions(train_here(table).model, table));
  EXPECT_EQ(tested.score_on, Rows::test);
  EXPECT_EQ(tested.test_score, tested.score);
  EXPECT_LT(tested.score, 0.01);
}

TEST_P(Epochs, TheTestLossAndScoreAreThoseOfThePredictions) {
  const Table test = make_table(77, curved, 2);
  const TrainResult result = train_here(
      make_table(300, curved), {.test = &test, .patience = 0, .scale = Scale::none, .precision = Precision::f64});
  const std::vector<double> predicted = predictions(result.model, test);
  double squared_error = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t row = 0; row < 77; ++row) {
    const double truth = test.columns[2].numbers[row];
    squared_error += std::pow(predicted[row] - truth, 2);
    sum += truth;
    squares += truth * truth;
  }
  EXPECT_NEAR(result.history.back().test_loss.value_or(NAN), squared_error / 2 / 77, 1e-12);
  EXPECT_NEAR(result.rms_errors.at(0), std::sqrt(squared_error / 77), 1e-12);
  EXPECT_NEAR(result.score, 1 - squared_error / (squares - sum * sum / 77), 1e-12);
}

TEST_P(Epochs, StoppingFromTheCallbackKeepsTheBestSoFar) {
  const Table table = make_table(300, curved);
  const TrainResult stopped =
      train_here(table, {.on_progress = [](const TrainProgress& now) { return now.epoch.epoch < 3; }});
  EXPECT_EQ(stopped.stop, Stop::interrupted);
  EXPECT_EQ(stopped.epochs, 3);
  EXPECT_EQ(predictions(stopped.model, table), predictions(train_here(table, {.epochs = 3}).model, table));
}

KERNFIT_ON_EACH_DEVICE(Epochs);

}  // namespace
}  // namespace kernfit::testing
