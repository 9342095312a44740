// The tuned recipe's candidates, their blend, and what a blend's file holds.
#include <cmath>

#include "mlp/options/recipes.hpp"
#include "mlp/tables.hpp"
#include "mlp/train/blend.hpp"

namespace kernfit::testing {
namespace {

constexpr mlp::TableSize middling{.rows = 5000, .groups = 5000, .inputs = 10};

TEST(Candidates, GrowWithTheEffort) {
  std::size_t last = 0;
  for (const double effort : {0.01, 0.3, 1.0, 4.0}) {
    const std::size_t count = mlp::apply_recipe({.effort = effort}, middling).size();
    EXPECT_GT(count, std::exchange(last, count));
  }
  EXPECT_TRUE(fails_with<OptionError>("--effort", [] { check_options({.target = "y", .effort = 0}); }));
}

TEST(Candidates, AllObeyAFlag) {
  const TrainOptions options{.effort = 4, .hidden = std::vector{7}, .rate = 0.05, .dropout = 0.3};
  for (const auto& [name, settings] : mlp::apply_recipe(options, middling)) {
    EXPECT_EQ(settings.hidden, std::vector{7}) << name;
    EXPECT_EQ(settings.rate, 0.05) << name;
    EXPECT_EQ(settings.dropout, 0.3) << name;
  }
}

// The truth is 0 in each of 400 rows, so a candidate's predictions are its errors.
std::vector<double> shares_of(const std::vector<std::pair<double, double>>& errors, std::size_t most,
                              std::optional<std::size_t> simplest = {}) {
  mlp::Targets targets{{std::vector(400, 0.0)}, std::vector(400, 1.0)};
  std::vector<mlp::Predictions> candidates(errors.size(), {1});
  for (u32 row = 0; row < 400; ++row) {
    targets.rows.push_back(row);
    for (std::size_t at = 0; at < errors.size(); ++at)
      candidates[at].values.push_back(row % 2 == 0 ? errors[at].first : errors[at].second);
  }
  return mlp::choose_shares(Metric::rmse, {targets, targets.rows}, candidates, most, simplest);
}

TEST(Blend, WeighsIndependentErrorsByTheirPrecision) {
  const std::vector<double> shares = shares_of({{1, 0}, {0, 2}, {5, 5}}, 3);
  EXPECT_NEAR(shares[0], 0.8, 1e-12);
  EXPECT_NEAR(shares[1], 0.2, 1e-12);
  EXPECT_EQ(shares[2], 0);
  EXPECT_EQ(shares_of({{0, 2}, {1, 0}}, 1), (std::vector{0.0, 1.0}));
}

TEST(Blend, KeepsTheSimplestUnlessItIsClearlyBeaten) {
  EXPECT_EQ(shares_of({{0.999, 0.999}, {1, 1}}, 2, 1), (std::vector{0.0, 1.0}));
  EXPECT_EQ(shares_of({{0.9, 0.9}, {1, 1}}, 2, 1), (std::vector{1.0, 0.0}));
}

class Blended : public OnEachDevice {};

TEST_P(Blended, PredictsTheSameWithItsIntervalsAfterLoading) {
  std::mt19937 random(2);
  const Table table = make_table(300, [&](double a, double b) {
    return (a > 0 ? 1 : 0) + std::sin(3 * b) + (b > 0 ? 0.3 : 0.1) * std::normal_distribution<double>()(random);
  });
  const TrainResult result = train(table, {.target = "y", .folds = 4, .epochs = 60, .compute = {GetParam()}});
  ASSERT_GT(result.candidates.at(1).share, 0);
  const PredictOptions options{.spread = true, .compute = {GetParam()}, .interval = 0.8};
  const Table expected = result.model.predict(table, options).table;
  const Table loaded = Model::from_bytes(result.model.to_bytes()).predict(table, options).table;
  for (const char* name : {"y", "y_spread", "lower", "upper"})
    EXPECT_EQ(loaded.column(name).numbers, expected.column(name).numbers) << name;
  EXPECT_TRUE(fails_with<OptionError>("at most 0.993", [&] { result.model.predict(table, {.interval = 0.999}); }));
}

TEST_P(Blended, IntervalsNeedFoldsAndNumbers) {
  const Table table = make_table(50, curved);
  const PredictOptions options{.interval = 0.9};
  EXPECT_TRUE(fails_with<OptionError>("--folds", [&] { train_here(table).model.predict(table, options); }));
  EXPECT_TRUE(fails_with<OptionError>("--proba", [&] { train_here(make_labelled(50)).model.predict(table, options); }));
}

KERNFIT_ON_EACH_DEVICE(Blended);

}  // namespace
}  // namespace kernfit::testing
