#include "fit/search/spectrum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

namespace kernfit::fitting {
namespace {

// Padding with zeros places a peak to a quarter of a cycle.
constexpr std::size_t padding = 2;

struct Extent {
  double least = INFINITY;
  double most = -INFINITY;

  // Without the branches of std::minmax, which take several times as long.
  explicit Extent(std::span<const double> x) {
    for (const double value : x) {
      least = value < least ? value : least;
      most = value > most ? value : most;
    }
  }
};

// At each multiple of half a cycle over the span, up to where evenly spaced rows would have aliases.
std::vector<double> amplitudes_of(std::span<const double> x, Extent extent, std::span<const double> y,
                                  std::size_t bins) {
  if (!std::isnormal(extent.most - extent.least)) return {};
  const double per_span = 1 / (extent.most - extent.least);
  std::vector<double> sums(padding * bins);
  std::vector<int> counts(bins + 1);
  for (std::size_t row = 0; row < x.size(); ++row) {
    const double place = (x[row] - extent.least) * per_span * static_cast<double>(bins);
    if (!std::isfinite(y[row]) || !(place >= 0)) continue;
    sums[static_cast<std::ptrdiff_t>(place)] += y[row];
    ++counts[static_cast<std::ptrdiff_t>(place)];
  }
  const double mean =
      std::accumulate(sums.begin(), sums.end(), 0.0) / std::accumulate(counts.begin(), counts.end(), 0.0);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) sums[bin] -= counts[bin] * mean;
  std::vector<std::complex<double>> waves;
  Eigen::FFT<double>({}, Eigen::FFT<double>::HalfSpectrum).fwd(waves, sums);
  std::vector<double> amplitudes(padding * std::min(x.size(), bins) / 2 + 1);
  for (std::size_t at = 0; at < amplitudes.size(); ++at) amplitudes[at] = std::sqrt(std::norm(waves[at]));
  return amplitudes;
}

// Whether the first rows show an oscillation of over so many cycles to a unit of x. Differences take away any trend.
bool oscillates_above(std::span<const double> x, std::span<const double> y, double frequency) {
  constexpr std::size_t rows = 4096;
  std::vector<double> steps(rows + 1);
  std::adjacent_difference(y.begin(), y.begin() + rows + 1, steps.begin());
  const Extent extent(x.first(rows));
  std::vector<double> amplitudes = amplitudes_of(x.first(rows), extent, std::span(steps).subspan(1), 2 * rows);
  const double lowest = frequency * (extent.most - extent.least) * padding;
  if (!(lowest < static_cast<double>(amplitudes.size()))) return false;
  const double highest = std::ranges::max(std::span(amplitudes).subspan(static_cast<std::size_t>(lowest)));
  const auto middle = amplitudes.begin() + std::ssize(amplitudes) / 2;
  std::ranges::nth_element(amplitudes, middle);
  return highest > 6 * *middle;
}

}  // namespace

Spectrum::Spectrum(std::span<const double> x, std::span<const double> y) {
  constexpr std::size_t usual_bins = 1 << 17;
  constexpr std::size_t most_peaks = 16;
  const Extent extent(x);
  span = extent.most - extent.least;
  // The transform of millions of bins would take longer than the rest of the fit.
  std::size_t bins = 2 * std::bit_ceil(x.size());
  if (bins > usual_bins && !oscillates_above(x, y, usual_bins / (4 * span))) bins = usual_bins;
  const std::vector<double> amplitudes = amplitudes_of(x, extent, y, bins);

  std::vector<std::size_t> peaks;
  for (std::size_t at = 1; at + 1 < amplitudes.size(); ++at) {
    if (amplitudes[at] > amplitudes[at - 1] && amplitudes[at] >= amplitudes[at + 1]) peaks.push_back(at);
  }
  while (!peaks.empty() && turns.size() < most_peaks) {
    const std::size_t best = std::ranges::max(peaks, {}, [&](std::size_t at) { return amplitudes[at]; });
    turns.push_back(2 * std::numbers::pi * static_cast<double>(best) / padding);
    // Its side lobes would crowd out the weaker oscillations.
    std::erase_if(peaks, [&](std::size_t at) {
      const double cycles = std::abs(static_cast<double>(at) - static_cast<double>(best)) / padding;
      return amplitudes[at] * cycles <= 0.4 * amplitudes[best];
    });
  }
}

}  // namespace kernfit::fitting
