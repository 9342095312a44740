#include "fit/many/usual_noise.hpp"

#include <algorithm>

namespace kernfit::fitting::many {

UsualNoise::UsualNoise(const batch::Findings& sample, int free) : free_(free) {
  constexpr std::size_t least_curves = 8;
  double least_spread = INFINITY;
  for (int power = 0; power < std::ssize(medians_); ++power) {
    std::vector<double> variances;
    for (std::size_t at = 0; at < sample.size(); ++at) {
      const double own = variance_of(sample[at], power);
      if (own > 0 && std::isfinite(own)) variances.push_back(own);
    }
    const std::size_t count = variances.size();
    if (count < least_curves) continue;
    std::ranges::sort(variances);
    medians_.at(power) = variances[count / 2];
    spreads_.at(power) = variances[count * 3 / 4] / variances[count / 4];
    const double spread = variances[count * 7 / 8] / variances[count / 8];
    if (spread >= least_spread) continue;
    least_spread = spread;
    power_ = power;
    high_ = variances[count * 49 / 50];
  }
}

double UsualNoise::freedom_of(const batch::Finding& finding) const {
  return std::max<double>(finding.samples - free_, 1.0);
}

double UsualNoise::variance_of(const batch::Finding& finding, int power) const {
  double variance = finding.cost / freedom_of(finding);
  for (int times = 0; times < power; ++times) variance /= finding.height;
  return variance;
}

bool UsualNoise::is_rounding(const batch::Finding& finding) const {
  return finding.tolerance > 0.2 * variance_of(finding, 0);
}

double UsualNoise::excess(const batch::Finding& finding) const {
  return is_rounding(finding) ? 0 : variance_of(finding, power_) / high_;
}

bool UsualNoise::is_far_out(const batch::Finding& finding) const {
  // Where the curves' noise differs widely anyway, it takes more to stand out.
  const auto stands_out = [&](int power) {
    const double factor = std::max(10 + 90 / freedom_of(finding), spreads_.at(power) * spreads_.at(power));
    return variance_of(finding, power) > factor * medians_.at(power);
  };
  return !is_rounding(finding) && stands_out(0) && stands_out(2);
}

}  // namespace kernfit::fitting::many
