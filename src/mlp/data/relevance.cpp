#include "mlp/data/relevance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mlp/data/scaling.hpp"
#include "mlp/data/tree_sample.hpp"
#include "mlp/trees/boosting.hpp"

namespace kernfit::mlp {
namespace {

std::vector<double> standardised(std::vector<double> values) {
  const Summary summary(values);
  for (double& value : values) value = Scaling{summary.mean, summary.deviation}.apply(value);
  return values;
}

// Each tree fits one, so many classes or targets are mixed into a few with random signs.
std::vector<std::vector<double>> tree_targets(const Problem& problem, const RowList& rows, u64 key) {
  constexpr std::size_t most = 8;
  const Targets& truth = problem.data().targets;
  const std::size_t outputs = problem.encoding().outputs();
  const auto factor = [&](std::size_t mix, std::size_t output) {
    if (outputs <= most) return mix == output ? 1.0 : 0.0;
    return random_fraction(key, output * most + mix) < 0.5 ? 1.0 : -1.0;
  };
  std::vector targets(std::min(outputs, most), std::vector<double>(rows.size()));
  for (std::size_t column = 0; column < truth.values.size(); ++column) {
    const bool has_classes = problem.encoding().task() == Task::classification;
    std::vector<double> values = present_values(truth.values[column], rows);
    if (!has_classes) values = standardised(std::move(values));
    for (std::size_t mix = 0; mix < targets.size(); ++mix) {
      for (std::size_t i = 0; i < rows.size(); ++i)
        targets[mix][i] +=
            has_classes ? factor(mix, static_cast<std::size_t>(values[i])) : factor(mix, column) * values[i];
    }
  }
  for (std::vector<double>& target : targets) target = standardised(std::move(target));
  return targets;
}

}  // namespace

std::vector<Relevance> find_relevance(const Problem& problem, const RowList& rows, u64 key) {
  constexpr std::size_t held_out_one_in = 6;
  // In rows. A spike of a few can be real.
  constexpr float least_leaf = 3;
  const TreeSample sample(problem.data(), problem.encoding(), rows, 1, random_bits(key, 0));
  std::vector<bool> is_held_out(sample.rows.size());
  std::fill_n(is_held_out.begin(), is_held_out.size() / held_out_one_in, true);
  const std::vector<std::vector<double>> gains =
      boost({sample.columns, tree_targets(problem, sample.rows, random_bits(key, 1)), sample.weights, is_held_out,
             TreeLoss::squared, least_leaf, 0, random_bits(key, 2)})
          .gains;

  double total = 0;
  for (const std::vector<double>& own : gains) total = std::accumulate(own.begin(), own.end(), total);
  std::vector<Relevance> relevance(gains.size());
  for (std::size_t feature = 0; feature < gains.size(); ++feature) {
    const BinnedColumn& column = sample.columns[feature];
    for (std::size_t cut = 1; cut < column.bins(); ++cut) {
      if (gains[feature][cut] == 0) continue;
      const double share = gains[feature][cut] / total;
      relevance[feature].share += share;
      // The first cut parts the gaps from the numbers.
      if (cut > 1 && !column.is_categorical())
        relevance[feature].steps.push_back({column.most(cut - 1), column.least(cut), share});
    }
  }
  return relevance;
}

std::vector<Emphasis> choose_emphases(const std::vector<Relevance>& relevance, const InputStyle& style) {
  constexpr double most_gate = 2;
  std::vector<double> step_shares;
  double squares = 0;
  double fourths = 0;
  for (const Relevance& own : relevance) {
    for (const Step& step : own.steps) step_shares.push_back(step.share);
    squares += std::pow(own.share, 2 * style.gate_power);
    fourths += std::pow(own.share, 4 * style.gate_power);
  }
  std::ranges::sort(step_shares, std::greater());
  const double too_small = std::cmp_greater(step_shares.size(), style.steps) ? step_shares[style.steps] : 0;

  std::vector<Emphasis> emphases(relevance.size());
  for (std::size_t feature = 0; squares > 0 && feature < relevance.size(); ++feature) {
    // The features that matter get about 1, however many others there are.
    const double gate = std::pow(relevance[feature].share, style.gate_power) / std::sqrt(fourths / squares);
    emphases[feature].gate = std::clamp(gate, style.least_gate, most_gate);
    std::ranges::copy_if(relevance[feature].steps, std::back_inserter(emphases[feature].steps),
                         [&](const Step& step) { return step.share > too_small; });
  }
  return emphases;
}

}  // namespace kernfit::mlp
