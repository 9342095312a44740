// Each of the sampler's paths, briefly. tests/python/ holds them to closed forms and to calibration at length.
#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

class Posteriors : public DeviceTest {
 protected:
  static FitOptions sampling(std::vector<std::string> priors = {}) {
    return {.sigma = "s", .compute = {GetParam()}, .posterior = PosteriorOptions{std::move(priors), 50}};
  }
  static double entry(const ConstView& map, std::size_t at) { return static_cast<const double*>(map.data)[at]; }

  // With z, its level has an error of 0.1.
  const Table level_ = make_curve(9, 0, 1, [](double) { return 3.0; }, 0.3);
};

TEST_P(Posteriors, WeighANormalPriorAgainstTheData) {
  const FitResult result = fit_text(level_, "twice = 2*a; y ~ a*z", {}, sampling({"a ~ normal(2, 0.1)"}));
  const Posterior posterior = result.posterior.value_or(Posterior());
  ASSERT_EQ(posterior.values.size(), 2U);
  EXPECT_EQ(posterior.device.substr(0, 3), GetParam().substr(0, 3));
  EXPECT_NEAR(posterior.values[0].mean, (2 + result.parameters[0].value) / 2, 0.01);
  EXPECT_NEAR(posterior.values[1].sd, 0.2 / std::sqrt(2), 0.015);
  EXPECT_EQ(std::ssize(posterior.values[1].draws), posterior.chains * posterior.draws);

  const Table predicted = Curve::from_bytes(result.curve.to_bytes()).predict(level_, {.confidence = 0.9});
  EXPECT_NEAR(predicted.column("upper").numbers[0], posterior.values[0].q95, 0.01);
}

TEST_P(Posteriors, OfAStackMatchItsStandardErrors) {
  std::vector<double> curves;
  for (int curve = 0; curve < 3; ++curve) {
    for (const double y : level_.column("y").numbers) curves.push_back(y + curve);
  }
  curves[10] = NAN;
  for (const std::vector<std::string>& share : {std::vector<std::string>(), {"b"}}) {
    FitOptions options = sampling();
    options.share = share;
    const FitMaps maps =
        StackFitter(level_, Formula("y ~ a + b*x"), axes_of({"a=-9:9"}), options).fit({view_of(curves.data(), {3, 9})});
    for (std::size_t at = 0; at < 6; ++at) {
      const double error = entry(maps.parameters[at / 3].standard_error, at % 3);
      EXPECT_NEAR(entry(maps.posterior[at / 3].q50, at % 3), entry(maps.parameters[at / 3].value, at % 3),
                  0.25 * error);
      EXPECT_NEAR(entry(maps.posterior[at / 3].sd, at % 3), error, 0.15 * error);
    }
  }
}

TEST_P(Posteriors, StopWhenAsked) {
  FitOptions options = sampling();
  options.on_progress = [](const FitProgress& progress) { return !progress.is_sampling; };
  const FitResult result = fit_text(level_, "y ~ a*z", {}, options);
  EXPECT_EQ(result.status, FitStatus::interrupted);
  const Posterior posterior = result.posterior.value_or(Posterior());
  EXPECT_EQ(posterior.status, PosteriorStatus::interrupted);
  EXPECT_TRUE(std::isnan(posterior.values.at(0).mean));
  EXPECT_TRUE(fails_with<InputError>("no draws", [&] { write_draws(posterior, "draws.csv"); }));
}

KERNFIT_ON_EACH_DEVICE(Posteriors);

}  // namespace
}  // namespace kernfit::testing
