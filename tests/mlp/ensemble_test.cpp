// The tuned recipe, and what an ensemble adds: a spread, an out-of-fold score and the columns' importance.
#include <cmath>

#include "mlp/model/model_data.hpp"
#include "mlp/options/recipes.hpp"
#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

class Tuned : public OnEachDevice {
 protected:
  // The recipe's own settings but for narrower layers and fewer candidates, which keep the tests quick.
  static TrainResult train_tuned(const Table& table, TrainOptions options = {}) {
    options.target = "y";
    options.effort = 0.2;
    options.hidden = std::vector{32, 32};
    options.epochs = options.epochs.value_or(30);
    options.compute.device = GetParam();
    return train(table, options);
  }
};

TEST_P(Tuned, LearnsStepsBesideOutliersAndReportsOutOfFold) {
  Table table = make_table(1000, [](double a, double b) { return std::fmod(std::floor(4 * a + 4), 2) + b; });
  table.columns[0].numbers[17] = 1e30;
  const TrainResult result = train_tuned(table);
  EXPECT_EQ(result.model.nets() % 8, 0);
  EXPECT_EQ(result.score_on, Rows::out_of_fold);
  EXPECT_EQ(result.out_of_fold_score, result.score);
  EXPECT_FALSE(result.is_optimistic);
  EXPECT_GT(result.score, 0.85);
  EXPECT_EQ(result.precision, GetParam() == "cpu" ? Precision::f32 : Precision::mixed);
  EXPECT_EQ(result.history.size(), 30U);
}

TEST_P(Tuned, TellsApartMoreCategoriesThanItHasInputs) {
  constexpr std::size_t towns = 400;
  Table table = make_table(10 * towns, [](double a, double) { return a / 4; });
  std::vector<std::string> names(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    names[row] = "town " + std::to_string(row % towns);
    table.columns[2].numbers[row] += random_fraction(1, row % towns);
  }
  table.columns.push_back(Column::of_text("town", names));
  const TrainResult result = train_tuned(table, {.nets = 2});
  EXPECT_LT(result.model.layer_sizes()[0], towns);
  EXPECT_GT(result.score, 0.85);
}

TEST_P(Tuned, FollowsAColumnOfMostlyZerosToItsEnd) {
  Table table = make_table(1000, [](double, double) { return 0; });
  for (std::size_t row = 0; row < 1000; ++row) {
    table.columns[0].numbers[row] = table.columns[2].numbers[row] = row % 25 == 0 ? static_cast<double>(row) : 0;
  }
  const Table large{{Column::of_numbers("a", {600, 900}), Column::of_numbers("b", {0, 0})}};
  const std::vector<double> predicted = predictions(train_tuned(table, {.nets = 3}).model, large);
  EXPECT_NEAR(predicted[0], 600, 50);
  EXPECT_NEAR(predicted[1], 900, 50);
}

TEST_P(Tuned, ClassesOfOneRowDoNotCutTrainingShort) {
  Table table = make_labelled(200);
  for (int row = 0; row < 24; ++row) {
    table.columns[2].codes[row] = static_cast<int>(table.columns[2].labels.size());
    table.columns[2].labels.push_back("lonely " + std::to_string(row));
  }
  const Table test = make_labelled(300, 2);
  const TrainResult result = train_tuned(table, {.test = &test, .task = Task::classification});
  EXPECT_GT(result.best_epoch, 10);
  EXPECT_GT(result.score, 0.88);
}

TEST_P(Tuned, ATinyTableKeepsAllItsRows) {
  const Table table{{Column::of_numbers("a", {0, 0, 1, 1}), Column::of_numbers("b", {0, 1, 0, 1}),
                     Column::of_text("y", {"no", "yes", "yes", "no"})}};
  const TrainResult result = train_tuned(table, {.epochs = 300});
  EXPECT_EQ(result.score_on, Rows::train);
  EXPECT_EQ(result.score, 1);
}

TEST_P(Tuned, PredictionsAreTheNetsMeanAndSpread) {
  const Scratch scratch;
  const Table table = make_table(100, curved);
  const Model model = train_tuned(table, {.nets = 3, .epochs = 3}).model;
  const mlp::ModelData all = mlp::decode_model(contents(model.save_as_new(scratch.path("all"))));
  std::vector<std::vector<double>> own;
  own.reserve(all.members.size());
  for (const mlp::Member& member : all.members) {
    own.push_back(predictions(Model::load(scratch.write("one", mlp::encode_model({all.encoding, {member}}))), table));
  }
  const Table predicted = model.predict(table, {.spread = true, .compute = {GetParam()}}).table;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double mean = (own[0][row] + own[1][row] + own[2][row]) / 3;
    EXPECT_NEAR(predicted.column("y").numbers[row], mean, 1e-5);
    EXPECT_NEAR(predicted.column("y_spread").numbers[row],
                std::hypot(own[0][row] - mean, own[1][row] - mean, own[2][row] - mean) / std::sqrt(2), 1e-5);
  }
  EXPECT_TRUE(fails_with<OptionError>("needs an ensemble",
                                      [&] { Model::load(scratch.path("one")).predict(table, {.spread = true}); }));
}

TEST_P(Tuned, ClassesAreLeastSureAtTheirBorder) {
  const Table places{{Column::of_numbers("a", {0.2, 0.9}), Column::of_numbers("b", {0.2, 0.9})}};
  const Table predicted =
      train_tuned(make_labelled(300)).model.predict(places, {.probabilities = true, .spread = true}).table;
  EXPECT_GT(predicted.column("y_spread").numbers[0], 10 * predicted.column("y_spread").numbers[1]);
  EXPECT_NEAR(predicted.column("p_high").numbers[0] + predicted.column("p_mid").numbers[0] +
                  predicted.column("p_low").numbers[0],
              1, 1e-12);
}

// Shuffling one of a sum's independent terms costs R² twice that term's share of the variance.
TEST_P(Tuned, ImportanceIsEachColumnsShareOfTheScore) {
  Table table = make_table(1500, [](double a, double b) { return a + 2 * b; });
  table.columns.push_back(Column::of_numbers("noise", make_table(1500, curved, 9).columns[0].numbers));
  const std::vector<Importance> importance = train_tuned(table, {.folds = 3, .importance = true}).importance;
  ASSERT_EQ(importance.size(), 3U);
  const std::vector<std::pair<std::string, double>> expected{{"b", 1.6}, {"a", 0.4}, {"noise", 0}};
  for (std::size_t rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(importance[rank].column, expected[rank].first);
    EXPECT_NEAR(importance[rank].fall, expected[rank].second, 0.01 + 0.1 * expected[rank].second);
  }
  EXPECT_TRUE(
      fails_with<OptionError>("rows that training did not see", [&] { train_here(table, {.importance = true}); }));
}

TEST_P(Tuned, OneCycleRisesAndFallsEvenWithinAnEpoch) {
  std::vector<double> rates;
  train_tuned(
      make_table(400, curved),
      {.folds = 1, .nets = 1, .rate = 0.01, .batch = 10, .epochs = 1, .on_progress = [&](const TrainProgress& now) {
         rates.push_back(now.epoch.rate);
         return true;
       }});
  ASSERT_EQ(rates.size(), 40U);
  EXPECT_DOUBLE_EQ(rates[0], 0.00125);
  EXPECT_NEAR(rates[4], 0.0097, 1e-4);
  EXPECT_LT(rates[39], 1e-5);
}

TEST_P(Tuned, AnEnsembleThatDivergesIsAnError) {
  EXPECT_TRUE(
      fails_with<DivergenceError>("Try a lower rate", [&] { train_tuned(make_table(100, curved), {.rate = 1e4}); }));
}

KERNFIT_ON_EACH_DEVICE(Tuned);

TEST(Recipe, EffortGrowsMoreSlowlyThanTheTable) {
  const auto rows_seen = [](std::size_t rows) {
    const mlp::Settings settings = mlp::apply_recipe({}, {rows, rows, 10})[0].settings;
    EXPECT_GE(settings.epochs * rows / settings.batch, 1500U) << rows;
    return static_cast<double>(settings.nets) * settings.epochs * static_cast<double>(rows);
  };
  for (std::size_t rows = 100; rows < 10'000'000; rows *= 10) {
    EXPECT_GT(rows_seen(10 * rows), rows_seen(rows));
    EXPECT_LT(rows_seen(10 * rows), 7 * rows_seen(rows));
  }
}

}  // namespace
}  // namespace kernfit::testing
