#include "fit/infer/distributions.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/SpecialFunctions>
#include <vector>

namespace kernfit::fitting {
namespace {

// The chance of k + 1 over that of k.
double next_count_ratio(double k, double mean, double variance, double trials) {
  if (std::isinf(trials)) {
    const double excess = std::max(1 - mean / variance, 0.0);
    return (k * excess + mean * (1 - excess)) / (k + 1);
  }
  const double chance = mean / trials;
  const double linked = trials == 1 ? 0 : std::clamp((variance / (mean * (1 - chance)) - 1) / (trials - 1), 0.0, 0.99);
  return (trials - k) / (k + 1) * (k * linked + chance * (1 - linked)) /
         ((trials - k - 1) * linked + (1 - chance) * (1 - linked));
}

}  // namespace

double two_sided_quantile(double confidence, double degrees_of_freedom) {
  // Past this the two distributions differ in the sixth digit.
  const bool is_normal = degrees_of_freedom > 1e6;
  double low = 1e-20;
  double high = 1e20;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = std::sqrt(low * high);
    const double outside =
        is_normal ? std::erfc(middle / std::numbers::sqrt2) : f_tail(middle * middle, 1, degrees_of_freedom);
    (outside > 1 - confidence ? low : high) = middle;
  }
  return high;
}

double f_tail(double f, double top_freedom, double bottom_freedom) {
  return Eigen::numext::betainc(bottom_freedom / 2, top_freedom / 2,
                                bottom_freedom / (bottom_freedom + top_freedom * f));
}

double chi_square_tail(double chi_square, double degrees_of_freedom) {
  return chi_square <= 0 ? 1 : Eigen::numext::igammac(degrees_of_freedom / 2, chi_square / 2);
}

std::pair<double, double> count_interval(double mean, double variance, double trials, double confidence) {
  if (!(mean >= 0 && mean <= trials && std::isfinite(variance))) return {NAN, NAN};
  if (mean == 0 || mean == trials) return {mean, mean};
  const double deviation = std::sqrt(variance);
  if (deviation > 100) {
    const double reach = two_sided_quantile(confidence, INFINITY) * deviation;
    return {std::max(std::round(mean - reach), 0.0), std::min(std::round(mean + reach), trials)};
  }
  const double first = std::max(std::floor(mean - 12 * deviation - 10), 0.0);
  std::vector<double> chances(static_cast<std::size_t>(std::min(mean + 12 * deviation + 10, trials) - first) + 1);
  for (std::size_t at = 1; at < chances.size(); ++at)
    chances[at] =
        chances[at - 1] + std::log(next_count_ratio(first + static_cast<double>(at - 1), mean, variance, trials));
  const double highest = std::ranges::max(chances);
  for (double& chance : chances) chance = std::exp(chance - highest);
  std::partial_sum(chances.begin(), chances.end(), chances.begin());
  const auto quantile = [&](double share) {
    return first + static_cast<double>(std::ranges::lower_bound(chances, share * chances.back()) - chances.begin());
  };
  return {quantile((1 - confidence) / 2), quantile((1 + confidence) / 2)};
}

}  // namespace kernfit::fitting
