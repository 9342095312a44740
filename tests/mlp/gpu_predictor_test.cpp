// Prediction on a GPU, against the CPU's in f64.
#include <array>
#include <cmath>
#include <random>

#include "kernfit/net.hpp"
#include "mlp/model/ensemble.hpp"
#include "mlp/trial.hpp"
#include "support/gpu.hpp"

namespace kernfit::mlp::testing {
namespace {

template <class T>
double largest_miss(const std::vector<T>& actual, const std::vector<double>& expected) {
  double miss = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const double own = std::abs(actual.at(at) - expected[at]) / (1 + std::abs(expected[at]));
    miss = own <= miss || std::isnan(miss) ? miss : own;
  }
  return miss;
}

class GpuEnsemble : public ::testing::TestWithParam<int> {};

TEST_P(GpuEnsemble, MatchesTheCpu) {
  KERNFIT_NEEDS_GPU();
  // Many tiles for each warp, then nets that stay on the chip, and nets that cannot.
  constexpr std::array<ShapeRange, 3> ranges{{{{1, 1}, {3, 9}, {9, 20}, {1, 2}, {40000, 50000}},
                                              {{0, 3}, {1, 70}, {1, 100}, {1, 90}, {1, 200}},
                                              {{2, 2}, {1, 200}, {380, 450}, {1, 90}, {1, 200}}}};
  const Trial trial(GetParam(), ranges.at(GetParam() < 2 ? 0 : 1 + GetParam() / 2 % 2));
  const auto& [wide, narrow] = trial.data;
  const Architecture& shape = trial.method.net;
  ModelData model;
  // A blend of two parts: three nets, and one with a smaller share.
  for (int net = 0; net < 4; ++net) {
    Member& member =
        model.members.emplace_back(Member{shape, {wide.view.inputs}, initial_weights(shape, net), net < 3 ? 1 : 0.5});
    std::ranges::rotate(member.transform.inputs, member.transform.inputs.begin() + net % shape.inputs());
    for (int output = 0; shape.objective < Objective::poisson && output < shape.outputs(); ++output)
      member.transform.targets.push_back({0.25 * output - net, 0.5 + 0.25 * net});
  }
  const Predictions expected = Ensemble<double>(all_members(model), {}).predictions(wide.samples, true);
  const Device gpu = choose_device({"cuda"}, {});
  const auto expect_near = [&](const Predictions& actual, double tolerance) {
    EXPECT_LT(largest_miss(actual.values, expected.values), tolerance) << trial.description();
    EXPECT_LT(largest_miss(actual.spreads, expected.spreads), tolerance) << trial.description();
  };
  expect_near(Ensemble<double>(all_members(model), gpu).predictions(wide.samples, true), 1e-12);
  expect_near(Ensemble<float>(all_members(model), gpu).predictions(narrow.samples, true), 3e-5);
  expect_near(Ensemble<float>(all_members(model), gpu, true).predictions(narrow.samples, true), 1e-2);
}

INSTANTIATE_TEST_SUITE_P(, GpuEnsemble, ::testing::Range(0, trials_for_coverage));

// The parameter is the hidden layers' width.
class GpuNet : public ::testing::TestWithParam<int> {
 protected:
  static constexpr std::int64_t rows = 1001;
  static constexpr int inputs = 5;

  GpuNet() {
    net_.weights = initial_weights({net_.sizes}, 1);
    std::mt19937 random(1);
    std::ranges::generate(numbers_, [&] { return std::normal_distribution<float>()(random); });
  }

  static ConstView dense(const std::vector<float>& numbers) {
    return view_of(numbers.data(), {std::ssize(numbers) / inputs, inputs});
  }
  std::vector<double> expected(const ConstView& view) const {
    return predict(net_, view, DType::float64, {"cpu"}).values<double>();
  }
  std::vector<float> predicted(const ConstView& view, Precision precision) const {
    Array outputs(DType::float32, {view.shape[0], 3}, view.gpu);
    predict(net_, view, outputs, {precision, {"cuda"}});
    return outputs.values<float>();
  }

  Net net_{{inputs, GetParam(), GetParam(), 3}};
  std::vector<float> numbers_ = std::vector<float>(rows * inputs);
};

TEST_P(GpuNet, ReadsAnyViewInPlace) {
  KERNFIT_NEEDS_GPU();
  const Array resident(dense(numbers_), 0);
  const ConstView backwards =
      view_of(static_cast<const float*>(resident.view().data) + rows - 1, {rows, inputs}, {-1, rows}, 0);
  EXPECT_LT(largest_miss(predicted(backwards, Precision::f32), expected(backwards)), 1e-5);
  const std::vector<std::int16_t> whole{1, -2, 3, 0, 7};
  const Array counts(view_of(whole.data(), {1, inputs}), 0);
  EXPECT_LT(largest_miss(predicted(counts, Precision::f32), expected(counts)), 1e-5);
}

TEST_P(GpuNet, MixedGivesWayWhereHalfOverflows) {
  KERNFIT_NEEDS_GPU();
  const double miss = largest_miss(predicted(dense(numbers_), Precision::mixed), expected(dense(numbers_)));
  EXPECT_TRUE(miss > 1e-5 && miss < 3e-3) << miss;
  std::vector<float> large = numbers_;
  large.back() = 1e5;
  EXPECT_EQ(predicted(dense(large), Precision::mixed), predicted(dense(large), Precision::f32));
  for (double& weight : net_.weights) weight *= 3000;
  EXPECT_EQ(predicted(dense(numbers_), Precision::mixed), predicted(dense(numbers_), Precision::f32));
}

TEST_P(GpuNet, RefusesInputsThatAreNotFinite) {
  KERNFIT_NEEDS_GPU();
  for (const float bad : {NAN, -INFINITY}) {
    numbers_[inputs * 500 + 2] = bad;
    EXPECT_THROW(predicted(Array(dense(numbers_), 0), Precision::mixed), InputError);
    EXPECT_THROW(predicted(dense(numbers_), Precision::f32), InputError);
  }
}

TEST_P(GpuNet, StreamsManyChunksFromTheHost) {
  KERNFIT_NEEDS_GPU();
  std::vector<float> many(std::size_t{inputs} * 3'500'001);
  for (std::size_t at = 0; at < many.size(); ++at) many[at] = numbers_[at % 4999];
  EXPECT_TRUE(predicted(dense(many), Precision::f32) == predicted(Array(dense(many), 0), Precision::f32));
}

INSTANTIATE_TEST_SUITE_P(, GpuNet, ::testing::Values(37, 400));

}  // namespace
}  // namespace kernfit::mlp::testing
