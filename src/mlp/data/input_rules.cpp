#include "mlp/data/input_rules.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mlp/data/features.hpp"
#include "mlp/data/scaling.hpp"

namespace kernfit::mlp {
namespace {

using RuleList = std::vector<InputRule<double>>;

constexpr InputRule<double> marks_gap{.if_missing = 1};

// An input's size sets how fast a net learns from it. The number itself leads, so that the bins add only the detail
// that the data insists on.
constexpr double number_size = 2;
constexpr double bin_size = 0.25;
constexpr double category_size = 0.5;
constexpr double wave_size = 0.35;
// In interquartile ranges from the median.
constexpr double clip = 3;
// A column with more categories than waves gets those, and its commonest categories keep an input each.
constexpr std::size_t waves = 128;
constexpr std::size_t one_hot_beside_waves = 64;

// Each rises from one quantile to the next, and is level elsewhere.
void add_bins(RuleList& rules, const std::vector<double>& values, int count, const Scaling& storage) {
  // Relative to its distance from the storage's zero. A narrower bin would show f32's rounding.
  constexpr double least_width = 1e-5;
  const Quantiles quantiles(values);
  const auto [least, most] = std::ranges::minmax(values);
  std::vector<double> edges{storage.apply(least)};
  for (int edge = 1; edge <= count; ++edge) {
    const double next = storage.apply(edge == count ? most : quantiles.at(1.0 * edge / count, true));
    if (next - edges.back() > least_width * std::max(std::abs(next), least_width)) edges.push_back(next);
  }
  // One bin would be the number over again.
  for (std::size_t edge = 1; edges.size() > 2 && edge < edges.size(); ++edge) {
    rules.push_back(
        {std::midpoint(edges[edge - 1], edges[edge]), 2 * bin_size / (edges[edge] - edges[edge - 1]), bin_size});
  }
}

// Where the clip cuts off a real part of the variance, as in a column of mostly zeros, the number comes again in its
// standard form. That is cut off only well beyond the training rows.
void add_tail(RuleList& rules, const std::vector<double>& values, const Summary& summary, const Scaling& robust,
              const Scaling& storage) {
  constexpr double least_share = 0.01;
  double cut_off = 0;
  for (const double value : values) {
    cut_off += std::pow(std::max(std::abs(value - robust.offset) - clip * robust.spread, 0.0) / summary.deviation, 2);
  }
  if (cut_off < least_share * static_cast<double>(values.size())) return;
  const Scaling standard{summary.mean, summary.deviation};
  rules.push_back(rule_for(standard, storage));
  rules.back().limit = 2 * std::max(standard.apply(summary.most), -standard.apply(summary.least));
}

RuleList number_rules(const Feature& feature, const Column& column, const Preparation& preparation,
                      const RowList& rows) {
  const std::vector<double> values = present_values(column.numbers, rows);
  if (values.empty()) return {};
  const Scaling& storage = feature.numbers.storage;
  const Summary summary(values);
  const Scaling scaling = fit_scaling(values, summary, preparation.scale);
  RuleList rules{rule_for(scaling, storage)};
  if (preparation.shapes_inputs && preparation.scale == Scale::robust) {
    rules[0].gain *= number_size;
    rules[0].limit = clip * number_size;
    if (summary.deviation > 0) add_tail(rules, values, summary, scaling, storage);
  }
  if (values.size() < rows.size()) rules.push_back(marks_gap);
  if (summary.deviation > 0) add_bins(rules, values, preparation.bins, storage);

  const double fill = storage.apply(preparation.scale == Scale::robust ? scaling.offset : summary.mean);
  for (InputRule<double>& rule : rules) {
    if (rule.gain > 0) rule.if_missing = std::clamp((fill - rule.offset) * rule.gain, -rule.limit, rule.limit);
  }
  return rules;
}

RuleList category_rules(const Feature& feature, const std::vector<float>& categories, const Preparation& preparation,
                        const RowList& rows, u64 key) {
  std::vector<std::size_t> counts(feature.categories.size());
  bool has_gaps = false;
  for (const u32 row : rows) {
    has_gaps = has_gaps || std::isnan(categories[row]);
    if (categories[row] >= 0) ++counts[static_cast<std::size_t>(categories[row])];
  }
  std::vector<int> seen(counts.size());
  std::iota(seen.begin(), seen.end(), 0);
  std::erase_if(seen, [&](int category) { return counts[category] == 0; });
  const bool needs_waves = preparation.shapes_inputs && seen.size() > waves;
  std::ranges::stable_sort(seen, std::greater(), [&](int category) { return counts[category]; });
  seen.resize(std::min(seen.size(), needs_waves ? one_hot_beside_waves : most_one_hot));
  std::ranges::sort(seen);

  RuleList rules(seen.size());
  std::ranges::transform(seen, rules.begin(), [&](int category) {
    return InputRule<double>{.offset = 1.0 * category, .limit = preparation.shapes_inputs ? -category_size : -1};
  });
  if (has_gaps) rules.push_back(marks_gap);
  for (u64 wave = 0; needs_waves && wave < waves; ++wave) {
    // In turns from one category to the next. Beyond a half, they would repeat.
    const double frequency = (1 - random_fraction(key, 2 * wave)) / 2;
    rules.push_back({random_fraction(key, 2 * wave + 1) / frequency, frequency, -wave_size});
  }
  return rules;
}

}  // namespace

Rules<double> fit_input_rules(const Problem& problem, std::size_t feature, const Preparation& preparation,
                              const RowList& rows, u64 key) {
  const Feature& described = problem.encoding().features[feature];
  const FeatureEncoder& columns = problem.data().features;
  const RuleList rules = described.is_categorical()
                             ? category_rules(described, columns.categories(feature), preparation, rows, key)
                             : number_rules(described, columns.column(feature), preparation, rows);
  Rules<double> placed(rules.size());
  std::ranges::transform(rules, placed.begin(), [&](const InputRule<double>& rule) {
    return ColumnRule<double>{static_cast<int>(feature), rule};
  });
  return placed;
}

}  // namespace kernfit::mlp
