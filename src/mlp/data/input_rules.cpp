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

// The sizes that no `InputStyle` sets.
constexpr double bin_size = 0.25;
constexpr double cycle_size = 1;
constexpr double wave_size = 0.35;
// In interquartile ranges from the median.
constexpr double clip = 3;
// A column with more categories than waves gets those, and its commonest categories keep an input each.
constexpr std::size_t waves = 128;
constexpr std::size_t one_hot_beside_waves = 64;

// Of stored numbers. A narrower ramp would show f32's rounding.
bool can_tell_apart(double low, double high) {
  constexpr double least_width = 1e-5;
  return high - low > least_width * std::max(std::abs(high), least_width);
}

// It rises from -size to size between two stored numbers.
InputRule<double> ramp(double low, double high, double size) {
  return {std::midpoint(low, high), 2 * size / (high - low), size};
}

// Each rises from one quantile to the next, and is level elsewhere.
void add_bins(RuleList& rules, const std::vector<double>& values, int count, const Scaling& storage) {
  const Quantiles quantiles(values);
  const auto [least, most] = std::ranges::minmax(values);
  std::vector<double> edges{storage.apply(least)};
  for (int edge = 1; edge <= count; ++edge) {
    const double next = storage.apply(edge == count ? most : quantiles.at(1.0 * edge / count, true));
    if (can_tell_apart(edges.back(), next)) edges.push_back(next);
  }
  // One bin would be the number over again.
  for (std::size_t edge = 1; edges.size() > 2 && edge < edges.size(); ++edge) {
    rules.push_back(ramp(edges[edge - 1], edges[edge], bin_size));
  }
}

// Where the clip cuts off a real part of the variance, as in a column of mostly zeros, the number comes again in its
// standard form. That is cut off only well beyond the training rows.
void add_tail(RuleList& rules, const std::vector<double>& values, const Summary& summary, const Scaling& robust,
              const Scaling& storage, double size) {
  constexpr double least_share = 0.01;
  double cut_off = 0;
  for (const double value : values) {
    cut_off += std::pow(std::max(std::abs(value - robust.offset) - clip * robust.spread, 0.0) / summary.deviation, 2);
  }
  if (cut_off < least_share * static_cast<double>(values.size())) return;
  const Scaling standard{summary.mean, summary.deviation / size};
  rules.push_back(rule_for(standard, storage));
  rules.back().limit = 2 * std::max(standard.apply(summary.most), -standard.apply(summary.least));
}

// A smooth net goes on along a trend, but a mistyped number must not take it a hundred times as far.
double far_limit(const std::vector<double>& values, const Summary& summary, const Scaling& scaling, double reach) {
  const Quantiles quantiles(values);
  double low = quantiles.at(0.002);
  double high = quantiles.at(0.998);
  if (low == high) std::tie(low, high) = std::pair(summary.least, summary.most);
  return std::max(-scaling.apply(low), scaling.apply(high)) + reach * (scaling.apply(high) - scaling.apply(low));
}

void add_steps(RuleList& rules, const std::vector<Step>& steps, const InputStyle& style, const Scaling& storage) {
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    const double low = at > 0 ? std::lerp(step.below, steps[at - 1].above, style.step_width) : step.below;
    const double high =
        at + 1 < steps.size() ? std::lerp(step.above, steps[at + 1].below, style.step_width) : step.above;
    if (can_tell_apart(storage.apply(low), storage.apply(high)))
      rules.push_back(ramp(storage.apply(low), storage.apply(high), style.step_size));
  }
}

// Whole units each get an input. Otherwise there are waves, which make the cycle's end meet its start.
RuleList cycle_rules(const Cycle& cycle, double size) {
  constexpr int harmonics = 3;
  RuleList rules;
  for (int unit = 0; cycle.is_stepped && unit < cycle.period; ++unit)
    rules.push_back({.offset = 1.0 * unit, .limit = -size});
  for (int harmonic = 1; !cycle.is_stepped && harmonic <= harmonics; ++harmonic) {
    const double length = cycle.period / harmonic;
    for (const double turn : {0.0, 0.25}) rules.push_back({turn * length, 1 / length, -size / harmonic});
  }
  return rules;
}

void resize(RuleList& rules, double factor) {
  if (factor == 0) rules.clear();
  for (InputRule<double>& rule : rules) {
    if (rule.limit >= 0) rule.gain *= factor;
    rule.limit *= factor;
    rule.if_missing *= factor;
  }
}

RuleList number_rules(const Feature& feature, const Column& column, const Preparation& preparation,
                      const Emphasis& emphasis, const RowList& rows) {
  const std::vector<double> values = present_values(column.numbers, rows);
  if (values.empty()) return {};
  const std::optional<InputStyle>& style = preparation.style;
  const Scaling& storage = feature.numbers.storage;
  const Summary summary(values);
  const Scaling scaling = fit_scaling(values, summary, preparation.scale);
  RuleList rules{rule_for(scaling, storage)};
  if (feature.cycle != nullptr) {
    if (!style) return {};
    rules = cycle_rules(*feature.cycle, cycle_size);
  } else if (style && preparation.scale == Scale::robust) {
    rules[0].limit = clip;
    resize(rules, style->number_size);
    if (summary.deviation > 0) add_tail(rules, values, summary, scaling, storage, style->tail_size);
  } else if (style && style->reach > 0 && summary.deviation > 0) {
    rules[0].limit = far_limit(values, summary, scaling, style->reach);
    resize(rules, style->number_size);
  }
  if (values.size() < rows.size() && feature.cycle == nullptr) rules.push_back(marks_gap);
  if (summary.deviation > 0 && preparation.bins > 0) add_bins(rules, values, preparation.bins, storage);
  resize(rules, emphasis.gate);
  if (style) add_steps(rules, emphasis.steps, *style, storage);

  const double fill = storage.apply(preparation.scale == Scale::robust ? scaling.offset : summary.mean);
  for (InputRule<double>& rule : rules) {
    if (rule.gain > 0 && rule.limit >= 0)
      rule.if_missing = std::clamp((fill - rule.offset) * rule.gain, -rule.limit, rule.limit);
  }
  return rules;
}

RuleList category_rules(const Feature& feature, const std::vector<float>& categories, const Preparation& preparation,
                        const Emphasis& emphasis, const RowList& rows, u64 key) {
  std::vector<std::size_t> counts(feature.categories.size());
  bool has_gaps = false;
  for (const u32 row : rows) {
    has_gaps = has_gaps || std::isnan(categories[row]);
    if (categories[row] >= 0) ++counts[static_cast<std::size_t>(categories[row])];
  }
  std::vector<int> seen(counts.size());
  std::iota(seen.begin(), seen.end(), 0);
  std::erase_if(seen, [&](int category) { return counts[category] == 0; });
  const bool needs_waves = preparation.style && seen.size() > waves;
  std::ranges::stable_sort(seen, std::greater(), [&](int category) { return counts[category]; });
  seen.resize(std::min(seen.size(), needs_waves ? one_hot_beside_waves : most_one_hot));
  std::ranges::sort(seen);

  RuleList rules(seen.size());
  std::ranges::transform(seen, rules.begin(), [&](int category) {
    return InputRule<double>{.offset = 1.0 * category,
                             .limit = preparation.style ? -preparation.style->category_size : -1};
  });
  if (has_gaps) rules.push_back(marks_gap);
  for (u64 wave = 0; needs_waves && wave < waves; ++wave) {
    // In turns from one category to the next. Beyond a half, they would repeat.
    const double frequency = (1 - random_fraction(key, 2 * wave)) / 2;
    rules.push_back({random_fraction(key, 2 * wave + 1) / frequency, frequency, -wave_size});
  }
  // The trees take one category at a time, and so miss much of what a column of many has to say.
  resize(rules, needs_waves ? std::max(emphasis.gate, 1.0) : emphasis.gate);
  return rules;
}

}  // namespace

Rules<double> fit_input_rules(const Problem& problem, std::size_t feature, const Preparation& preparation,
                              const Emphasis& emphasis, const RowList& rows, u64 key) {
  const Feature& described = problem.encoding().features[feature];
  const FeatureEncoder& columns = problem.data().features;
  const RuleList rules = described.is_categorical()
                             ? category_rules(described, columns.categories(feature), preparation, emphasis, rows, key)
                             : number_rules(described, columns.column(feature), preparation, emphasis, rows);
  Rules<double> placed(rules.size());
  std::ranges::transform(rules, placed.begin(), [&](const InputRule<double>& rule) {
    return ColumnRule<double>{static_cast<int>(feature), rule};
  });
  return placed;
}

}  // namespace kernfit::mlp
