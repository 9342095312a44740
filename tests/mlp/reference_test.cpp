#include "mlp/reference.hpp"

#include <gtest/gtest.h>

#include <set>

#include "mlp/trial.hpp"

namespace kernfit::mlp::testing {
namespace {

constexpr ShapeRange tiny{{0, 3}, {1, 5}, {1, 6}, {1, 4}, {1, 9}};

TEST(Reference, GradientMatchesFiniteDifferences) {
  constexpr double nudge = 1e-6;
  for (int number = 0; number < 72; ++number) {
    const Trial trial(number, tiny);
    SCOPED_TRACE(trial.description());
    const auto at = [&](const Weights& weights) {
      return reference::batch_gradient(trial.method, weights, trial.examples, {0, 5, 3, 2, 11}, 7);
    };
    const Weights gradient = at(trial.start).gradient;
    for (std::size_t index = 0; index < gradient.size(); ++index) {
      Weights above = trial.start;
      Weights below = trial.start;
      above[index] += nudge;
      below[index] -= nudge;
      ASSERT_NEAR((at(above).objective - at(below).objective) / (2 * nudge), gradient[index],
                  1e-6 * (1 + std::abs(gradient[index])));
    }
  }
}

TEST(Reference, TrialsCoverEveryOption) {
  std::set<std::pair<Activation, bool>> activations;
  std::set<Objective> objectives;
  std::set<std::pair<Rule, bool>> optimizers;
  for (int number = 0; number < trials_for_coverage; ++number) {
    const Method method = Trial(number, tiny).method;
    activations.emplace(method.net.activation, method.run.dropout > 0);
    objectives.insert(method.net.objective);
    optimizers.emplace(method.rule, method.run.weight_decay > 0);
  }
  EXPECT_EQ(activations.size(), 12U);
  EXPECT_EQ(objectives.size(), 6U);
  EXPECT_EQ(optimizers.size(), 5U);
}

}  // namespace
}  // namespace kernfit::mlp::testing
