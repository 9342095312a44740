#include "mlp/model/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "mlp/data/tree_sample.hpp"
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
constexpr std::size_t most_rows_to_compare = 2000;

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

// How the nets that trained on a row do on it.
struct InSample {
  double residual;
  double disagreement;
};

// A held-out row's squared error is the whole model's, plus the disagreement of the nets that held it out (Krogh and
// Vedelsby, 1995). This takes that part away, but never so much that new rows would do better than those
// that were trained on. It is measured on the first rows, apart for quieter and noisier ones.
void shrink_to_whole_model(std::vector<double>& residuals, const std::vector<double>& log_sizes,
                           const std::vector<InSample>& in_sample) {
  constexpr std::size_t most_bands = 4;
  constexpr std::size_t least_band = 50;
  constexpr double least_kept = 0.25;
  const std::size_t bands = std::clamp<std::size_t>(in_sample.size() / least_band, 1, most_bands);
  std::vector<std::size_t> order(residuals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return log_sizes[i]; });
  for (std::size_t band = 0; band < bands; ++band) {
    const std::span own(order.data() + band * order.size() / bands, order.data() + (band + 1) * order.size() / bands);
    // Sums of sizes, as those of squares would rest on a few rows.
    double spreads = 0;
    double errors = 0;
    double trained_errors = 0;
    for (const std::size_t i : own) {
      if (i >= in_sample.size()) continue;
      spreads += in_sample[i].disagreement / std::sqrt(std::numbers::pi / 2);
      errors += std::abs(residuals[i]);
      trained_errors += std::abs(in_sample[i].residual);
    }
    if (errors <= trained_errors) continue;
    const double kept = std::max({1 - std::pow(spreads / errors, 2), std::pow(trained_errors / errors, 2), least_kept});
    for (const std::size_t i : own) residuals[i] *= std::sqrt(kept);
  }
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

NoiseModel fit_one(const Problem& problem, const TreeSample& sample, const TreeColumn& predicted, std::size_t target,
                   const std::vector<InSample>& in_sample, u64 key, int threads) {
  const std::size_t rows = sample.rows.size();
  std::vector<double> residuals(rows);
  double typical = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    residuals[i] = problem.data().targets.values[target][sample.rows[i]] - predicted.values[i];
    typical += sample.weights[i] * std::abs(residuals[i]) / static_cast<double>(rows);
  }
  std::vector sizes(1, std::vector<double>(rows));
  for (std::size_t i = 0; i < rows; ++i) sizes[0][i] = typical > 0 ? std::abs(residuals[i]) / typical : 1;
  BinnedRows columns = sample.columns;
  columns.emplace_back(predicted);

  const std::vector<int>& units = problem.units();
  std::vector<Forest> forests(parts);
  std::vector<double> log_sizes(rows);
  parallel_for(threads, parts, [&](std::size_t part, int) {
    std::vector<bool> is_held_out(rows);
    for (std::size_t i = 0; i < rows; ++i)
      is_held_out[i] = (units.empty() ? i : random_bits(key, units[sample.rows[i]])) % parts == part;
    forests[part] = boost({columns, sizes, sample.weights, is_held_out, TreeLoss::gamma, least_leaf, least_gain,
                           random_bits(key, part)})
                        .forest;
    for (std::size_t i = 0; i < rows; ++i) {
      if (is_held_out[i])
        log_sizes[i] = log_size_at(forests[part], problem.data().features, sample.rows[i], predicted.values[i]);
    }
  });
  shrink_to_whole_model(residuals, log_sizes, in_sample);
  const double stretch = best_stretch(log_sizes, residuals, sample.weights);
  std::vector<std::pair<double, double>> scaled(rows);
  for (std::size_t i = 0; i < rows; ++i)
    scaled[i] = {residuals[i] * std::exp(-stretch * log_sizes[i]), sample.weights[i]};
  NoiseModel noise{.residuals = even_quantiles(std::move(scaled))};
  for (const Forest& forest : forests) noise.log_size.insert(noise.log_size.end(), forest.begin(), forest.end());
  for (Tree& tree : noise.log_size) {
    for (double& leaf : tree.leaves) leaf *= stretch / parts;
  }
  return noise;
}

}  // namespace

double NoiseModel::highest_level() const {
  return static_cast<double>(residuals.size() - 1) / static_cast<double>(residuals.size() + 1);
}

std::pair<double, double> NoiseModel::interval(const FeatureEncoder& features, std::size_t row, double prediction,
                                               double level) const {
  const double size = std::exp(log_size_at(log_size, features, row, prediction));
  const auto bound = [&](double fraction) {
    const auto last = static_cast<double>(residuals.size() - 1);
    const double place = std::clamp(fraction * (last + 2) - 1, 0.0, last);
    const double below = residuals[static_cast<std::size_t>(std::floor(place))];
    return prediction +
           size * std::lerp(below, residuals[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  return {bound((1 - level) / 2), bound((1 + level) / 2)};
}

std::vector<NoiseModel> fit_noise(const Problem& problem, const OutOfFold& held_out, const AsTrained& as_trained,
                                  u64 seed, int threads) {
  const auto& [rows, predictions] = held_out;
  const u64 key = random_key(seed, Draw::noise);
  const TreeSample sample(problem.data(), problem.encoding(), problem.in_order(rows), predictions.columns, key);
  std::vector<u32> places(problem.data().table.rows());
  for (u32 place = 0; place < rows.size(); ++place) places[rows[place]] = place;
  RowList compared = sample.rows;
  compared.resize(std::min(compared.size(), most_rows_to_compare));
  const Predictions trained = as_trained(compared);
  std::vector<NoiseModel> noise;
  for (std::size_t target = 0; target < predictions.columns; ++target) {
    TreeColumn predicted;
    for (const u32 row : sample.rows) predicted.values.push_back(predictions.row(places[row])[target]);
    std::vector<InSample> own(compared.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i] = {problem.data().targets.values[target][compared[i]] - trained.row(i)[target],
                trained.spreads[i * trained.columns + target]};
    }
    noise.push_back(fit_one(problem, sample, predicted, target, own, random_bits(key, target), threads));
  }
  return noise;
}

}  // namespace kernfit::mlp
