// The kernels' shared parameters, derived values and losses, against the polish of the same rows as one problem.
#include "fit/curves.hpp"

#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

constexpr std::int64_t shared_curves = is_optimised ? 37 : 9;
constexpr std::int64_t shared_samples = 19;

// Successes of 200 trials, with the chance a*exp(-x/1.5) + 0.05.
struct Successes {
  Successes() {
    std::mt19937 random(1);
    std::vector<double> groups;
    std::vector<double> places;
    for (std::int64_t curve = 0; curve < shared_curves; ++curve) {
      const double height = std::uniform_real_distribution(0.4, 0.8)(random);
      for (const double x : times.columns[0].numbers) {
        groups.push_back(static_cast<double>(curve));
        places.push_back(x);
        counts.push_back(
            static_cast<float>(std::binomial_distribution(200, height * std::exp(-x / 1.5) + 0.05)(random)));
      }
    }
    table.columns = {Column::of_numbers("g", groups), Column::of_numbers("x", places),
                     Column::of_numbers("y", {counts.begin(), counts.end()})};
  }

  Table times = make_curve(shared_samples, 0, 6, [](double) { return 0; });
  Table table;
  std::vector<float> counts;
};

class Shared : public BackEndTest {
 protected:
  void expect_like_one_fit(FitOptions options, double tolerance) const {
    const std::string model = "area = a*tau; y ~ a*exp(-x/tau) + c";
    const FitResult whole = fit_text(data.table, "area = a[g]*tau; y ~ a[g]*exp(-x/tau) + c", {}, options);
    options.share = {"tau", "c"};
    options.compute = compute();
    const Array stack(view_of(data.counts.data(), {shared_curves, shared_samples}), is_on_gpu() ? 0 : on_host);
    StackFitter fitter(data.times, Formula(model), {}, options);
    const FitMaps of_stack = fitter.fit({stack});
    for (const FitMaps& maps : {of_stack, fit_groups(data.table, "g", Formula(model), {}, options)}) {
      ASSERT_EQ(maps.shared.size(), 2U);
      const auto expect_like = [&](double value, double error, const FittedParameter& expected) {
        EXPECT_NEAR(value, expected.value, tolerance * expected.standard_error.value_or(0)) << expected.name;
        EXPECT_NEAR(error / expected.standard_error.value_or(0), 1, tolerance) << expected.name;
      };
      expect_like(maps.shared[0].value, maps.shared[0].standard_error.value_or(0), whole.parameters[shared_curves]);
      const Table columns = maps_table(maps);
      for (std::int64_t curve = 0; curve < shared_curves; ++curve) {
        const auto entry = [&](const char* name) { return columns.column(name).numbers[curve]; };
        expect_like(entry("value_a"), entry("stderr_a"), whole.parameters[curve]);
        expect_like(entry("value_area"), entry("stderr_area"), whole.derived[curve]);
      }
    }
    const FitMaps in_chunks = fitter.fit({.curves = stack, .chunk = 5});
    EXPECT_EQ(maps_table(in_chunks).column("value_area").numbers, maps_table(of_stack).column("value_area").numbers);
  }

  Successes data;
};

TEST_P(Shared, CountsMatchOneFitOfAllTheRows) {
  expect_like_one_fit({.loss = FitLoss::binomial, .compute = {"cpu"}, .trials = "200"}, 0.05);
}

// The batch pools the curves' own estimates of a robust scale.
TEST_P(Shared, ARobustLossMatchesOneFitOfAllTheRows) {
  expect_like_one_fit({.sigma = "8", .loss = FitLoss::huber, .compute = {"cpu"}}, 0.1);
}

KERNFIT_ON_EACH_BACK_END(Shared);

TEST(Blocks, ALabelThatDoesNotDetermineItsParametersSpoilsNoOther) {
  Successes data;
  std::fill_n(data.table.columns[1].numbers.begin(), shared_samples, 1);
  const FitResult result = fit_text(data.table, "y ~ a[g]*exp(-x/tau) + c[g]", {}, {.compute = {"cpu"}});
  EXPECT_FALSE(result.parameters[0].standard_error.has_value());
  EXPECT_GT(error_of(result, 1), 0);
  EXPECT_EQ(result.degrees_of_freedom, shared_curves * (shared_samples - 2));
  const Table bands = Curve::from_bytes(result.curve.to_bytes()).predict(data.table);
  EXPECT_TRUE(std::isnan(bands.columns[1].numbers.front()));
  EXPECT_LT(bands.columns[1].numbers.back(), bands.columns[0].numbers.back());
}

}  // namespace
}  // namespace kernfit::testing
