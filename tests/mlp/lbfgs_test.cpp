#include "mlp/engine/lbfgs.hpp"

#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

// `function` returns the value, and fills in the gradient.
template <class Function>
mlp::Lbfgs minimised(const std::vector<double>& start, const Function& function) {
  mlp::Lbfgs search(start, {1e-9});
  while (!search.is_settled() && search.evaluations() < 500) {
    std::vector<double> gradient(start.size());
    const double value = function(search.trial(), gradient);
    search.take(value, gradient);
  }
  return search;
}

TEST(Lbfgs, FollowsRosenbrocksValley) {
  const mlp::Lbfgs search = minimised({-1.2, 1}, [](const auto& at, auto& gradient) {
    const double height = at[1] - at[0] * at[0];
    gradient = {-400 * at[0] * height - 2 * (1 - at[0]), 200 * height};
    return 100 * height * height + (1 - at[0]) * (1 - at[0]);
  });
  EXPECT_NEAR(search.point()[0], 1, 1e-4);
  EXPECT_LT(search.evaluations(), 60);
}

TEST(Lbfgs, StepsBackFromWhereTheFunctionIsNan) {
  const mlp::Lbfgs search = minimised({0.1}, [](const auto& at, auto& gradient) {
    gradient = {100 - 1 / at[0]};
    return 100 * at[0] - std::log(at[0]);
  });
  EXPECT_TRUE(search.is_settled());
  EXPECT_NEAR(search.point()[0], 0.01, 1e-6);
}

class LbfgsTraining : public DeviceTest {};

TEST_P(LbfgsTraining, FitsAWaveAloneAndBesideAdam) {
  const Table table = make_curve(301, -3, 3, [](double x) { return std::sin(2 * x); });
  TrainOptions options{.target = "y",
                       .features = "x",
                       .recipe = Recipe::plain,
                       .hidden = {{21}},
                       .activation = Activation::tanh,
                       .compute = {GetParam()}};
  const TuneResult search = tune(table, {.training = options, .axes = {{"optimizer", {"adam", "lbfgs"}}}, .folds = 3});
  EXPECT_EQ(search.best.optimizer, Optimizer::lbfgs);
  EXPECT_GT(search.trials[0].score, 0.99);

  options.optimizer = Optimizer::lbfgs;
  options.l2 = 0;
  const TrainResult result = train(table, options);
  EXPECT_GT(result.score, 0.99);
  EXPECT_TRUE(std::ranges::is_sorted(result.history, std::greater(), &EpochRecord::train_loss));
  EXPECT_NEAR(result.history.back().train_loss, result.train_loss, 1e-6);
  options.dropout = 0.1;
  EXPECT_TRUE(fails_with<OptionError>("--dropout", [&] { train(table, options); }));
}

TEST_P(LbfgsTraining, InDoublesGoesOnUntilNoStepHelps) {
  const TrainResult result = train(make_table(100, std::plus()), {.target = "y",
                                                                  .recipe = Recipe::plain,
                                                                  .hidden = std::vector<int>(),
                                                                  .optimizer = Optimizer::lbfgs,
                                                                  .epochs = 20000,
                                                                  .patience = 0,
                                                                  .l2 = 0,
                                                                  .precision = Precision::f64,
                                                                  .compute = {GetParam()}});
  EXPECT_LT(result.train_loss, 1e-20);
  EXPECT_EQ(result.stop, Stop::converged);
  EXPECT_LT(result.epochs, 200);
}

KERNFIT_ON_EACH_DEVICE(LbfgsTraining);

}  // namespace
}  // namespace kernfit::testing
