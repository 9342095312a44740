#include "mlp/model/noise.hpp"

#include <algorithm>
#include <cmath>

#include "fit/infer/distributions.hpp"
#include "mlp/data/tree_sample.hpp"
#include "mlp/model/fold_residuals.hpp"
#include "mlp/trees/boosting.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

// Each part of the rows is sized by trees that were grown on the others, as a new row will be.
constexpr std::size_t parts = 4;
constexpr std::size_t most_residuals = 1999;
// In rows. One residual says little of the size of its noise.
constexpr float least_leaf = 25;
// The best of some hundreds of cuts gains about so much from nothing.
constexpr double least_gain = 10;

double log_size_at(const Forest& log_size, const FeatureEncoder& features, std::size_t row, double prediction) {
  return predict(log_size, [&](std::size_t column) {
    return column < features.size() ? features.value(column, row) : prediction;
  });
}

// Boosting that stops early understates how far the noise varies. This is the factor on its held-out `log_sizes` that
// fits the residuals best.
double best_stretch(const std::vector<double>& log_sizes, const std::vector<double>& residuals,
                    const std::vector<double>& weights) {
  const auto loss = [&](double stretch) {
    double scaled = 0;
    double logs = 0;
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      scaled += weights[i] * std::abs(residuals[i]) * std::exp(-stretch * log_sizes[i]);
      logs += weights[i] * stretch * log_sizes[i];
    }
    return std::log(scaled) + logs / static_cast<double>(residuals.size());
  };
  constexpr double step = 0.025;
  double stretch = 0;
  while (stretch < 2 && loss(stretch + step) < loss(stretch)) stretch += step;
  return stretch;
}

// At equal steps of their weight.
std::vector<double> even_quantiles(std::vector<std::pair<double, double>> weighted) {
  std::ranges::sort(weighted);
  double total = 0;
  for (const auto& [value, weight] : weighted) total += weight;
  std::vector<double> quantiles(std::min(weighted.size(), most_residuals));
  // Their places among all the rows keep the gaps beyond the two ends as likely as the others.
  const double step = static_cast<double>(weighted.size() + 1) / static_cast<double>(quantiles.size() + 1);
  const double unit = total / static_cast<double>(weighted.size());
  std::size_t at = 0;
  double passed = weighted[0].second;
  for (std::size_t index = 0; index < quantiles.size(); ++index) {
    while (at + 1 < weighted.size() && passed < (static_cast<double>(index + 1) * step - 0.5) * unit)
      passed += weighted[++at].second;
    quantiles[index] = weighted[at].first;
  }
  return quantiles;
}

struct Sizes {
  Forest forest;
  // Of each row, by trees that did not see it.
  std::vector<double> logs;
};

Sizes fit_sizes(const Problem& problem, const TreeSample& sample, const TreeColumn& predicted,
                const std::vector<double>& residuals, u64 key, int threads) {
  const std::size_t rows = sample.rows.size();
  double typical = 0;
  for (std::size_t i = 0; i < rows; ++i)
    typical += sample.weights[i] * std::abs(residuals[i]) / static_cast<double>(rows);
  std::vector relative(1, std::vector<double>(rows));
  for (std::size_t i = 0; i < rows; ++i) relative[0][i] = typical > 0 ? std::abs(residuals[i]) / typical : 1;
  BinnedRows columns = sample.columns;
  columns.emplace_back(predicted);

  const std::vector<int>& units = problem.units();
  std::vector<Forest> forests(parts);
  Sizes sizes{.logs = std::vector<double>(rows)};
  parallel_for(threads, parts, [&](std::size_t part, int) {
    std::vector<bool> is_held_out(rows);
    for (std::size_t i = 0; i < rows; ++i)
      is_held_out[i] = (units.empty() ? i : random_bits(key, units[sample.rows[i]])) % parts == part;
    forests[part] = boost({columns, relative, sample.weights, is_held_out, TreeLoss::gamma, least_leaf, least_gain,
                           random_bits(key, part)})
                        .forest;
    for (std::size_t i = 0; i < rows; ++i) {
      if (is_held_out[i])
        sizes.logs[i] = log_size_at(forests[part], problem.data().features, sample.rows[i], predicted.values[i]);
    }
  });
  const double stretch = best_stretch(sizes.logs, residuals, sample.weights);
  for (double& log : sizes.logs) log *= stretch;
  for (const Forest& forest : forests) sizes.forest.insert(sizes.forest.end(), forest.begin(), forest.end());
  for (Tree& tree : sizes.forest) {
    for (double& leaf : tree.leaves) leaf *= stretch / parts;
  }
  return sizes;
}

// `scored` has the score's residuals of the sample's rows.
std::vector<double> model_residuals(const Problem& problem, const TreeSample& sample, const FoldPredictions& by_folds,
                                    std::size_t target, const std::vector<double>& scored, u64 key, int threads) {
  const auto& [trained, by_own_nets, whole] = by_folds;
  std::vector<FoldResidual> seen;
  std::vector<double> held_out;
  for (std::size_t i = 0; i < scored.size(); ++i) {
    const std::size_t at = i * trained.columns + target;
    const double truth = problem.data().targets.values[target][sample.rows[i]];
    const bool has_own = !std::isnan(by_own_nets.values[at]);
    held_out.push_back(has_own ? truth - by_own_nets.values[at] : scored[i]);
    seen.push_back({.held_out = held_out.back(),
                    .trained = truth - trained.values[at],
                    .whole = has_own ? truth - whole.values[at] : scored[i],
                    .scored = scored[i],
                    .disagreement = trained.spreads[at]});
  }
  // Without the predictions, which would sort the rows by one fold's luck.
  const TreeColumn unknown{.values = std::vector<double>(seen.size())};
  return whole_model_residuals(seen, fit_sizes(problem, sample, unknown, held_out, key, threads).logs);
}

NoiseModel fit_one(const Problem& problem, const TreeSample& sample, const TreeColumn& predicted,
                   const std::vector<double>& residuals, u64 key, int threads) {
  Sizes sizes = fit_sizes(problem, sample, predicted, residuals, key, threads);
  std::vector<std::pair<double, double>> scaled(residuals.size());
  for (std::size_t i = 0; i < scaled.size(); ++i)
    scaled[i] = {residuals[i] * std::exp(-sizes.logs[i]), sample.weights[i]};
  return {std::move(sizes.forest), even_quantiles(std::move(scaled))};
}

}  // namespace

IntervalLevel::IntervalLevel(double level)
    : probability(level), normal_reach(fitting::two_sided_quantile(level, INFINITY)) {}

double NoiseModel::highest_level() const {
  return static_cast<double>(residuals.size() - 1) / static_cast<double>(residuals.size() + 1);
}

std::pair<double, double> NoiseModel::interval(const FeatureEncoder& features, std::size_t row, double prediction,
                                               const IntervalLevel& level) const {
  const double size = std::exp(log_size_at(log_size, features, row, prediction));
  const auto bound = [&](double fraction) {
    const auto last = static_cast<double>(residuals.size() - 1);
    const double place = std::clamp(fraction * (last + 2) - 1, 0.0, last);
    const double below = residuals[static_cast<std::size_t>(std::floor(place))];
    return prediction +
           size * std::lerp(below, residuals[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  const double lower = bound((1 - level.probability) / 2);
  const double upper = bound((1 + level.probability) / 2);
  if (!drift) return {lower, upper};
  const double median = bound(0.5);
  const double reach = level.normal_reach * drift->deviation(features, row);
  return {median - std::hypot(median - lower, reach), median + std::hypot(upper - median, reach)};
}

std::vector<NoiseModel> fit_noise(const Problem& problem, const std::vector<Fold>& folds, const OutOfFold& held_out,
                                  const PredictByFolds& predict, u64 seed, int threads) {
  const auto& [rows, predictions] = held_out;
  const u64 key = random_key(seed, Draw::noise);
  const TreeSample sample(problem.data(), problem.encoding(), problem.in_order(rows), predictions.columns, key);
  std::vector<u32> places(problem.data().table.rows());
  for (u32 place = 0; place < rows.size(); ++place) places[rows[place]] = place;
  // Only the score's predictions go forwards in time, so there the model's own say nothing of later rows.
  const bool is_in_time = !problem.times().empty();
  const FoldPredictions by_folds = is_in_time ? FoldPredictions() : predict(sample.rows);
  std::vector<NoiseModel> noise;
  for (std::size_t target = 0; target < predictions.columns; ++target) {
    const u64 own_key = random_bits(key, target);
    const auto& truths = problem.data().targets.values[target];
    std::vector<double> residuals(sample.rows.size());
    std::ranges::transform(sample.rows, residuals.begin(),
                           [&](u32 row) { return truths[row] - predictions.row(places[row])[target]; });
    if (!is_in_time) residuals = model_residuals(problem, sample, by_folds, target, residuals, own_key, threads);
    TreeColumn predicted{.values = std::vector<double>(residuals.size())};
    for (std::size_t i = 0; i < residuals.size(); ++i) predicted.values[i] = truths[sample.rows[i]] - residuals[i];
    const auto drift = is_in_time ? separate_drift(problem, folds, sample, residuals) : std::nullopt;
    noise.push_back(fit_one(problem, sample, predicted, residuals, own_key, threads));
    noise.back().drift = drift;
  }
  return noise;
}

}  // namespace kernfit::mlp
