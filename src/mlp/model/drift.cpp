// The residuals' means over short runs of time are taken as white noise plus a Gaussian process that starts afresh in
// each block. A few blocks cannot settle which process it is, so many are averaged, by their likelihoods.
#include "mlp/model/drift.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace kernfit::mlp {
namespace {

constexpr std::size_t wanted_bins = 48;
constexpr std::size_t least_bins = 8;
// Nets smooth over their latest rows, so the drift starts a step before those end.
constexpr double steps_per_block = 4;
// A Bayes factor.
constexpr double least_evidence = 10;

// The variance of a change over some time, which is 1 for a block. It grows as a power, and levels off near the range.
struct Variogram {
  double power;
  double range = 1e6;

  double operator()(double blocks) const {
    return std::expm1(-std::pow(blocks / range, power)) / std::expm1(-std::pow(range, -power));
  }
};

// From a rough level through a random walk to a wrong slope, and then levels that come back.
constexpr std::array<Variogram, 10> variograms{
    {{0.5}, {0.75}, {1}, {1.25}, {1.5}, {1.75}, {2}, {1, 0.125}, {1, 0.25}, {1, 0.5}}};

struct Bin {
  u32 block;
  // Since the rows before its block ended.
  double time = 0;
  double weight = 0;
  double mean = 0;
  std::vector<std::size_t> places;
};

std::vector<u32> scoring_folds(const Problem& problem, const std::vector<Fold>& folds, RowList rows) {
  std::vector<u32> of_row(problem.data().table.rows());
  for (u32 fold = 0; fold < folds.size() && folds[fold].counts_in_score; ++fold) {
    for (const u32 row : folds[fold].held_out()) of_row[row] = fold;
  }
  for (u32& row : rows) row = of_row[row];
  return rows;
}

// One outlier in a plain mean would pass for so much noise that no drift showed.
double winsorized_mean(const Bin& bin, const std::vector<double>& weights, const std::vector<double>& residuals) {
  std::vector<double> sorted(bin.places.size());
  std::ranges::transform(bin.places, sorted.begin(), [&](std::size_t i) { return residuals[i]; });
  std::ranges::sort(sorted);
  const std::size_t tail = sorted.size() < 3 ? 0 : 1 + sorted.size() / 50;
  double sum = 0;
  for (const std::size_t i : bin.places)
    sum += weights[i] * std::clamp(residuals[i], sorted[tail], sorted[sorted.size() - 1 - tail]);
  return sum / bin.weight;
}

// The last time before `first`, or that if no earlier row has one.
double time_before(const Problem& problem, double first) {
  double before = -INFINITY;
  for (const u32 row : problem.data().targets.weighted(problem.data().targets.rows)) {
    if (problem.times()[row] < first) before = std::max(before, problem.times()[row]);
  }
  return std::isfinite(before) ? before : first;
}

// In order of time, from `start`. One time may fill several bins, which then differ by noise alone.
std::vector<Bin> bin_by_time(const std::vector<double>& times, const std::vector<double>& weights,
                             const std::vector<u32>& blocks, const std::vector<double>& residuals, double start) {
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return times[i]; });
  std::vector<Bin> bins;
  for (const std::size_t i : order) {
    const bool starts_block = bins.empty() || bins.back().block != blocks[i];
    if (starts_block && !bins.empty()) start = times[bins.back().places.back()];
    if (starts_block || bins.back().places.size() * wanted_bins >= times.size()) bins.push_back({blocks[i]});
    Bin& bin = bins.back();
    bin.places.push_back(i);
    bin.weight += weights[i];
    bin.time = std::lerp(bin.time, times[i] - start, weights[i] / bin.weight);
  }
  for (Bin& bin : bins) bin.mean = winsorized_mean(bin, weights, residuals);
  return bins;
}

Eigen::MatrixXd drift_covariance(const std::vector<Bin>& bins, double block_span, const Variogram& variogram) {
  const auto age = [&](Eigen::Index bin) { return bins[bin].time / block_span + 1 / steps_per_block; };
  return Eigen::MatrixXd::NullaryExpr(std::ssize(bins), std::ssize(bins), [&](Eigen::Index a, Eigen::Index b) {
    if (bins[a].block != bins[b].block) return 0.0;
    return (variogram(age(a)) + variogram(age(b)) - variogram(std::abs(age(a) - age(b)))) / 2;
  });
}

// Of values whose covariance is known but for a factor, which is integrated out.
struct ProcessFit {
  ProcessFit(const Eigen::VectorXd& values, const Eigen::VectorXd& noise, const Eigen::MatrixXd& drift) {
    const Eigen::LLT<Eigen::MatrixXd> factors(drift + Eigen::MatrixXd(noise.asDiagonal()));
    const Eigen::VectorXd solved = factors.solve(values);
    const auto count = static_cast<double>(values.size());
    const double squares = values.dot(solved);
    const double volume = factors.matrixLLT().diagonal().array().log().sum();
    const double ones = factors.solve(Eigen::VectorXd::Ones(values.size())).sum();
    log_likelihood = -volume - count / 2 * std::log(squares);
    log_likelihood_with_bias =
        -volume - std::log(ones) / 2 - (count - 1) / 2 * std::log(squares - solved.sum() * solved.sum() / ones);
    factor = squares / (count - 2);
    levels = drift * solved;
  }

  double log_likelihood;
  // With any constant added. A skewed target under a robust loss has one, and that is no drift.
  double log_likelihood_with_bias;
  double factor;
  Eigen::VectorXd levels;
};

struct Candidate {
  Variogram variogram;
  // Its variance over a block, in a bin's noise.
  double ratio;
  ProcessFit fit;
};

// Empty if noise alone explains the means.
std::vector<Candidate> fit_candidates(const std::vector<Bin>& bins, double block_span, double unit) {
  Eigen::VectorXd means(bins.size());
  Eigen::VectorXd weights(bins.size());
  std::ranges::transform(bins, means.begin(), [&](const Bin& bin) { return bin.mean / unit; });
  std::ranges::transform(bins, weights.begin(), &Bin::weight);
  const Eigen::VectorXd noise = weights.mean() / weights.array();
  const ProcessFit steady(means, noise, Eigen::MatrixXd::Zero(means.size(), means.size()));
  std::vector<Candidate> candidates;
  double evidence = 0;
  for (const Variogram& variogram : variograms) {
    const Eigen::MatrixXd covariance = drift_covariance(bins, block_span, variogram);
    for (int exponent = -1; exponent < 15; ++exponent) {
      const double ratio = std::exp2(exponent);
      candidates.push_back({variogram, ratio, {means, noise, ratio * covariance}});
      evidence += std::exp(candidates.back().fit.log_likelihood_with_bias - steady.log_likelihood_with_bias);
    }
  }
  if (evidence > least_evidence * static_cast<double>(candidates.size())) return candidates;
  return {};
}

int time_feature(const Problem& problem) {
  const std::vector<Feature>& features = problem.encoding().features;
  const auto found = std::ranges::find(features, problem.time_name(), &Feature::name);
  if (found == features.end() || found->is_categorical()) return Drift::no_feature;
  return static_cast<int>(found - features.begin());
}

}  // namespace

double Drift::deviation(const FeatureEncoder& features, std::size_t row) const {
  const double time = feature == no_feature ? NAN : features.value(feature, row);
  // Without its time, a row is taken to lie in the middle of the next block.
  const double steps = std::isnan(time) ? steps_per_block / 2 : std::max(time - latest, 0.0) / step;
  const double place = std::min(std::log2(1 + steps), static_cast<double>(deviations.size() - 1));
  return std::lerp(deviations[static_cast<std::size_t>(std::floor(place))],
                   deviations[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
}

std::optional<Drift> separate_drift(const Problem& problem, const std::vector<Fold>& folds, const TreeSample& sample,
                                    std::vector<double>& residuals) {
  std::vector<double> times(sample.rows.size());
  std::ranges::transform(sample.rows, times.begin(), [&](u32 row) { return problem.times()[row]; });
  const std::vector<u32> blocks = scoring_folds(problem, folds, sample.rows);
  const auto [earliest, latest] = std::ranges::minmax(times);
  const double start = time_before(problem, earliest);
  const std::vector<Bin> bins = bin_by_time(times, sample.weights, blocks, residuals, start);
  double unit = 0;
  for (const Bin& bin : bins) unit = std::max(unit, std::abs(bin.mean));
  if (bins.size() < least_bins || unit == 0 || latest == start) return std::nullopt;
  const double block_span = (latest - start) / (1 + std::ranges::max(blocks) - std::ranges::min(blocks));
  const std::vector<Candidate> candidates = fit_candidates(bins, block_span, unit);
  if (candidates.empty()) return std::nullopt;

  double best = -INFINITY;
  for (const Candidate& candidate : candidates) best = std::max(best, candidate.fit.log_likelihood);
  Drift drift{time_feature(problem), latest, block_span / steps_per_block};
  decltype(drift.deviations) variances{};
  Eigen::VectorXd levels = Eigen::VectorXd::Zero(std::ssize(bins));
  double total = 0;
  for (const auto& [variogram, ratio, fit] : candidates) {
    const double weight = std::exp(fit.log_likelihood - best);
    total += weight;
    levels += weight * fit.levels;
    for (std::size_t at = 0; at < variances.size(); ++at)
      variances[at] += weight * ratio * fit.factor * variogram(std::exp2(at) / steps_per_block);
  }
  std::ranges::transform(variances, drift.deviations.begin(),
                         [&](double sum) { return unit * std::sqrt(sum / total); });
  for (Eigen::Index bin = 0; bin < levels.size(); ++bin) {
    for (const std::size_t i : bins[bin].places) residuals[i] -= unit * levels[bin] / total;
  }
  return drift;
}

}  // namespace kernfit::mlp
