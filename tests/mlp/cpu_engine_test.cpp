#include <gtest/gtest.h>

#include <random>

#include "mlp/model/predict_in_place.hpp"
#include "mlp/trial.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp::testing {
namespace {

class CpuEngine : public ::testing::TestWithParam<Isa> {
 protected:
  template <class Real>
  static Weights check(const Trial& trial, int threads) {
    return expect_like_reference<Real>(
        trial, [&](const std::vector<Job<Real>>& jobs) { return make_cpu_engine(jobs, threads, GetParam()); });
  }

  static void check_trials(int count, const ShapeRange& range) {
    for (int number = 0; number < count; ++number) {
      const Trial trial(number, range);
      check<float>(trial, 1);
      check<double>(trial, 1);
    }
  }
};

TEST_P(CpuEngine, MatchesTheReferenceOnRandomShapes) { check_trials(60, {{0, 3}, {1, 40}, {1, 70}, {1, 20}, {2, 40}}); }
TEST_P(CpuEngine, MatchesTheReferenceARowAtATime) { check_trials(60, {{0, 3}, {1, 20}, {1, 70}, {1, 12}, {1, 1}}); }
TEST_P(CpuEngine, MatchesTheReferenceOnTextbookNets) { check_trials(60, {{1, 1}, {1, 9}, {1, 70}, {1, 1}, {1, 1}}); }
TEST_P(CpuEngine, MatchesTheReferenceWithOneOutput) { check_trials(24, {{1, 2}, {1, 9}, {1, 150}, {1, 1}, {16, 30}}); }
TEST_P(CpuEngine, MatchesTheReferenceOverSeveralPasses) {
  check_trials(12, {{1, 2}, {1, 9}, {1, 20}, {1, 10}, {150, 700}});
}

TEST_P(CpuEngine, MatchesTheReferenceAndItselfOnSeveralThreads) {
  // Threads share the first kind of net by its weights, and the second by its rows.
  constexpr ShapeRange many_weights{{2, 2}, {100, 120}, {90, 130}, {1, 20}, {20, 40}};
  constexpr ShapeRange many_rows{{1, 2}, {20, 30}, {20, 30}, {1, 9}, {500, 700}};
  for (int number = 0; number < trials_for_coverage; ++number) {
    const Trial trial(number, number % 4 < 2 ? many_weights : many_rows);
    ASSERT_GE(useful_cpu_threads(trial.method.net, trial.method.run.batch, 3), 2);
    // Within other shared work, as on a busy machine, one thread takes every part of a step.
    Weights alone;
    parallel_for(2, 2, [&](std::size_t item, int) {
      if (item == 0) alone = check<float>(trial, 3);
    });
    EXPECT_EQ(check<float>(trial, 3), alone);
    check<double>(trial, 2);
  }
}

TEST_P(CpuEngine, MatchesTheReferenceOnShallowReluNets) {
  constexpr ShapeRange few_rows{{1, 1}, {1, 19}, {19, 150}, {1, 1}, {46, 110}};
  constexpr ShapeRange many_rows{{1, 1}, {9, 24}, {70, 110}, {1, 1}, {290, 500}};
  for (int number = 0; number < 3 * trials_for_coverage; ++number) {
    Trial trial(number, number % 3 == 0 ? many_rows : few_rows);
    trial.method.net.activation = Activation::relu;
    trial.method.run.dropout = 0;
    check<float>(trial, 1);
    check<double>(trial, 1);
    if (number % 3 == 0) check<double>(trial, 2);
  }
}

TEST_P(CpuEngine, ANetAmongOthersGetsTheBitsThatItGetsAlone) {
  for (int number = 0; number < trials_for_coverage; ++number) {
    expect_same_among_others(
        Trial(number, {{1, 2}, {1, 20}, {2, 40}, {1, 9}, {1, number % 2 == 0 ? 1 : 60}}),
        [](const auto& jobs) { return make_cpu_engine(jobs, jobs.size() > 1 ? 2 : 1, GetParam()); });
  }
}

TEST_P(CpuEngine, PredictsLikeTheReference) {
  for (int number = 0; number < trials_for_coverage; ++number) {
    const Trial trial(number, {{0, 3}, {1, 40}, {1, 90}, {1, 20}, {1, 200}});
    expect_logits_like_reference<float>(
        trial, [&](const auto& nets) { return make_cpu_predictor<float>(trial.method.net, nets, 2, GetParam()); });
    expect_logits_like_reference<double>(
        trial, [&](const auto& nets) { return make_cpu_predictor<double>(trial.method.net, nets, 2, GetParam()); });
  }
}

template <class Real>
void expect_in_place_like_reference(const Trial& trial, std::int64_t rows, double tolerance) {
  Architecture net = trial.method.net;
  net.objective = Objective::squared;
  net.output_activation = Activation::identity;
  // Each is an allocation of its own, so that the sanitizer sees a read past its end.
  std::vector<std::vector<Real>> arrays;
  const double* next = trial.start.data();
  const auto take = [&](int count) {
    next += count;
    return arrays.emplace_back(next - count, next).data();
  };
  BorrowedLayers<Real> layers;
  for (int layer = 0; layer < net.layers(); ++layer) {
    const int outputs = net.sizes[layer + 1];
    layers.push_back({net.sizes[layer], outputs, take(net.sizes[layer] * outputs), take(outputs)});
  }
  reference::Examples examples{static_cast<std::size_t>(rows), std::vector<double>(rows * net.inputs())};
  std::mt19937 random(rows);
  for (double& value : examples.inputs) value = std::normal_distribution<float>()(random);
  const std::vector<double> expected = reference::logits(net, trial.start, examples);
  const ConstView inputs = view_of(examples.inputs.data(), {rows, net.inputs()});
  const std::vector<Real> found = predict_in_place(net, layers, inputs, 2).template values<Real>();
  EXPECT_TRUE(std::ranges::equal(found, expected, [&](double a, double b) { return std::abs(a - b) < tolerance; }))
      << trial.description() << ", " << rows << " rows";
}

TEST_P(CpuEngine, PredictsInPlaceLikeTheReference) {
  ::setenv("KERNFIT_ISA", std::string(isa_name(GetParam())).c_str(), 1);
  for (int number = 0; number < 40; ++number) {
    const Trial trial(number, {{0, 3}, {1, number % 2 == 0 ? 4 : 40}, {1, number % 3 == 0 ? 9 : 150}, {1, 20}, {1, 1}});
    for (const int rows : {1, 2 + number, number % 10 == 1 ? 150 : 0}) {
      expect_in_place_like_reference<float>(trial, rows, 1e-4);
      expect_in_place_like_reference<double>(trial, rows, 1e-12);
    }
  }
  ::unsetenv("KERNFIT_ISA");
}

INSTANTIATE_TEST_SUITE_P(, CpuEngine, ::testing::ValuesIn(supported_isas()),
                         [](const auto& test) { return std::string(isa_name(test.param)); });

}  // namespace
}  // namespace kernfit::mlp::testing
