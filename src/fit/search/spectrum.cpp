#include "fit/search/spectrum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

namespace kernfit::fitting {

std::vector<double> strongest_turns(const std::vector<double>& x, const std::vector<double>& y) {
  constexpr std::size_t most_bins = 1 << 17;
  constexpr std::size_t most_peaks = 16;
  // Padding with zeros places a peak to a quarter of a cycle.
  constexpr std::size_t padding = 2;
  const auto [least, most] = std::ranges::minmax(x);
  if (!std::isfinite(most - least) || least == most) return {};
  const std::size_t bins = std::min(2 * std::bit_ceil(x.size()), most_bins);
  const double mean = std::accumulate(y.begin(), y.end(), 0.0) / static_cast<double>(y.size());
  std::vector<double> sums(padding * bins);
  const double per_unit = static_cast<double>(bins) / (most - least);
  for (std::size_t row = 0; row < x.size(); ++row)
    sums[static_cast<std::size_t>((x[row] - least) * per_unit)] += y[row] - mean;

  std::vector<std::complex<double>> waves;
  Eigen::FFT<double>().fwd(waves, sums);
  const auto power = [&](std::size_t at) { return std::norm(waves[at]); };
  std::vector<std::size_t> peaks;
  // Higher ones are aliases, if the rows are evenly spaced.
  for (std::size_t at = 1; at < padding * std::min(x.size(), bins) / 2; ++at) {
    if (power(at) > power(at - 1) && power(at) >= power(at + 1)) peaks.push_back(at);
  }
  std::vector<std::size_t> strongest(std::min(most_peaks, peaks.size()));
  std::ranges::partial_sort_copy(peaks, strongest, std::greater(), power, power);
  std::vector<double> turns(strongest.size());
  std::ranges::transform(strongest, turns.begin(),
                         [](std::size_t at) { return 2 * std::numbers::pi * static_cast<double>(at) / padding; });
  return turns;
}

}  // namespace kernfit::fitting
