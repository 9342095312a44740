#include "mlp/train/dependence.hpp"

#include <algorithm>
#include <set>

#include "mlp/data/scaling.hpp"

namespace kernfit::mlp {
namespace {

constexpr std::size_t most_kept_rows = 256;
constexpr double least_effect = 0.02;

// A feature of fewer values has no trend to speak of.
bool has_many_values(const std::vector<double>& values) {
  constexpr std::size_t many = 8;
  std::set<double> distinct;
  for (std::size_t at = 0; at < values.size() && distinct.size() < many; ++at) distinct.insert(values[at]);
  return distinct.size() == many;
}

}  // namespace

Dependence::Dependence(const Problem& problem, const ModelData& model, u64 key, int threads)
    : problem_(problem), ensemble_(all_members(model), {.threads = threads}) {
  const RowList all = problem.in_order(problem.data().targets.rows);
  const Shuffle order(all.size(), key);
  RowList rows(std::min(all.size(), most_kept_rows));
  for (u32 place = 0; place < rows.size(); ++place) rows[place] = all[order(place)];
  rows_ = problem.data().features.encode<double>(rows, 0, 1);
}

std::vector<std::vector<Profile>> Dependence::along(std::size_t feature, const std::vector<double>& places,
                                                    std::size_t most_rows) const {
  const std::size_t rows = std::min<std::size_t>(rows_.rows, most_rows);
  Samples<double> samples{rows * places.size(), rows_.width};
  for (std::size_t row = 0; row < rows; ++row) {
    const std::span sample = rows_.features().subspan(row * rows_.width, rows_.width);
    for (const double place : places) {
      samples.values.insert(samples.values.end(), sample.begin(), sample.end());
      samples.values[samples.values.size() - rows_.width + feature] = place;
    }
  }
  const Predictions each = ensemble_.predictions(samples);
  std::vector profiles(each.columns, std::vector<Profile>(rows));
  for (std::size_t at = 0; at < each.values.size(); ++at)
    profiles[at % each.columns][at / each.columns / places.size()].push_back(each.values[at]);
  return profiles;
}

std::vector<FeatureRange> Dependence::telling_ranges() const {
  constexpr std::size_t most_features = 16;
  constexpr std::size_t screened_rows = 8;
  std::vector<std::pair<double, FeatureRange>> ranked;
  for (std::size_t index = 0; index < problem_.encoding().columns().size(); ++index) {
    const Feature& feature = problem_.encoding().features[index];
    if (feature.is_categorical()) continue;
    const std::vector<double> values =
        present_values(problem_.data().features.column(index).numbers, problem_.in_order(problem_.data().targets.rows));
    if (!has_many_values(values)) continue;
    const Quantiles quantiles(values);
    const Scaling& storage = feature.numbers.storage;
    const double low = storage.apply(quantiles.at(0.02));
    const double high = storage.apply(quantiles.at(0.98));
    const auto profiles = along(index, {2 * low - high, low, high, 2 * high - low}, screened_rows);
    double largest = 0;
    for (std::size_t target = 0; target < profiles.size(); ++target) {
      for (const Profile& profile : profiles[target]) largest = std::max(largest, effect(profile, target));
    }
    if (largest > least_effect) {
      ranked.push_back(
          {largest, {index, low, high, storage.apply(feature.numbers.least), storage.apply(feature.numbers.most)}});
    }
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, FeatureRange>::first);
  std::vector<FeatureRange> ranges(std::min(ranked.size(), most_features));
  for (std::size_t at = 0; at < ranges.size(); ++at) ranges[at] = ranked[at].second;
  return ranges;
}

bool Dependence::matters(const Profile& profile, std::size_t target) const {
  return effect(profile, target) > least_effect;
}

double Dependence::effect(const Profile& profile, std::size_t target) const {
  const NumberColumn& numbers = problem_.target_numbers()[target];
  const auto [least, most] = std::ranges::minmax(profile);
  return Scaling{0, numbers.most - numbers.least}.apply(most - least);
}

Profile mean_profile(const std::vector<Profile>& profiles) {
  Profile mean(profiles[0].size());
  for (const Profile& profile : profiles) {
    for (std::size_t at = 0; at < mean.size(); ++at) mean[at] += profile[at] / static_cast<double>(profiles.size());
  }
  return mean;
}

}  // namespace kernfit::mlp
