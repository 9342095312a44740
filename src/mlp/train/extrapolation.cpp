#include "mlp/train/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "mlp/train/dependence.hpp"

namespace kernfit::mlp {
namespace {

// In a feature's usual range. One mistyped number must not take a prediction far.
constexpr double trend_reach = 1;
constexpr int pieces_each_way = 4;
// Over half of the range.
constexpr int inner_steps = 8;

// Through values at 0, 1, 2 and so on.
struct StraightLine {
  explicit StraightLine(std::span<const double> values) : middle(static_cast<double>(values.size() - 1) / 2) {
    double squares = 0;
    for (std::size_t step = 0; step < values.size(); ++step) {
      const double offset = static_cast<double>(step) - middle;
      mean += values[step] / static_cast<double>(values.size());
      slope += offset * (values[step] - values[0]);
      squares += offset * offset;
    }
    slope /= squares;
    for (std::size_t step = 0; step < values.size(); ++step)
      furthest = std::max(furthest, std::abs(values[step] - at(static_cast<double>(step))));
  }

  double at(double step) const { return mean + slope * (step - middle); }
  bool fits() const { return furthest < 0.06 * std::abs(slope) * 2 * middle; }

  double middle;
  double mean = 0;
  double slope = 0;
  double furthest = 0;
};

std::vector<double> even_places(double from, double to, int steps) {
  std::vector<double> places(steps + 1);
  for (int at = 0; at <= steps; ++at) places[at] = std::lerp(from, to, 1.0 * at / steps);
  return places;
}

// How often it goes back by more than `least`.
int count_turns(const Profile& profile, double least) {
  int legs = 0;
  int direction = 0;
  double low = profile[0];
  double high = profile[0];
  for (const double value : profile) {
    low = std::min(low, value);
    high = std::max(high, value);
    const int own = direction <= 0 && value > low + least ? 1 : direction >= 0 && value < high - least ? -1 : 0;
    if (own == 0) continue;
    ++legs;
    direction = own;
    low = high = value;
  }
  return std::max(legs - 1, 0);
}

// A bowl turns once, and a sigmoid twice about its straight line.
bool is_wave(Profile profile) {
  const auto [least, most] = std::ranges::minmax(profile);
  if (count_turns(profile, 0.1 * (most - least)) >= 2) return true;
  const StraightLine line(profile);
  for (std::size_t at = 0; at < profile.size(); ++at) profile[at] -= line.at(static_cast<double>(at));
  return count_turns(profile, 0.04 * (most - least)) >= 4;
}

bool has_wave(const Dependence& dependence, const FeatureRange& range) {
  // A prime, so that a whole number of periods does not look level.
  constexpr int steps = 29;
  const auto profiles = dependence.along(range.feature, even_places(range.low, range.high, steps));
  for (std::size_t target = 0; target < profiles.size(); ++target) {
    const auto count = std::ranges::count_if(profiles[target], [&](const Profile& profile) {
      return dependence.matters(profile, target) && is_wave(profile);
    });
    if (8 * static_cast<std::size_t>(count) >= profiles[target].size()) return true;
  }
  return false;
}

// A rule clips evenly about its offset, so the offset moves and the first layer's biases make up for that.
void clip_inputs(Member& member, const FeatureRange& range, bool is_double) {
  const std::size_t units = member.net.sizes[1];
  const std::span biases = std::span(member.weights).subspan(member.net.offset(1) - units, units);
  for (std::size_t input = 0; input < member.transform.inputs.size(); ++input) {
    auto& [column, rule] = member.transform.inputs[input];
    if (std::cmp_not_equal(column, range.feature) || rule.gain <= 0 || rule.limit <= 0) continue;
    const double reach = rule.limit / rule.gain;
    if (rule.offset - reach >= range.least && rule.offset + reach <= range.most) continue;
    const double low = std::max(rule.offset - reach, range.least);
    const double high = std::min(rule.offset + reach, range.most);
    const double shift = (std::midpoint(low, high) - rule.offset) * rule.gain;
    rule = {std::midpoint(low, high), rule.gain, (high - low) / 2 * rule.gain, rule.if_missing - shift};
    for (std::size_t unit = 0; unit < units; ++unit) biases[unit] += shift * member.weights[input * units + unit];
  }
  for (double& bias : biases) bias = is_double ? bias : static_cast<float>(bias);
}

// The part of the mean rise between two places that every row has. `ends` has each row's two predictions.
double shared_part(const std::vector<Profile>& ends) {
  // Less is the nets' own scatter.
  constexpr double least_difference = 0.3;
  const Profile mean = mean_profile(ends);
  double part = 1;
  for (const Profile& own : ends) part = std::min(part, (own[1] - own[0]) / (mean[1] - mean[0]));
  return std::clamp(part / (1 - least_difference), 0.0, 1.0);
}

// The way from `far` through `near` leads to `edge`, where the training rows end.
void continue_beyond(const Dependence& dependence, std::size_t feature, double far, double near, double edge,
                     Trend& trend) {
  constexpr std::size_t compared_rows = 256;
  std::vector<double> places = even_places(far, near, 2 * inner_steps);
  const double step = places[1] - places[0];
  const std::size_t inside = places.size();
  for (int at = 1; at <= pieces_each_way; ++at)
    places.push_back(edge + trend_reach * (near - far) * std::pow(1.0 * at / pieces_each_way, 2));
  const auto profiles = dependence.along(feature, places);

  Trend pieces;
  for (std::size_t at = inside; at < places.size(); ++at) {
    pieces.push_back({static_cast<int>(feature), at == inside ? edge : places[at - 1], places[at],
                      std::vector<double>(profiles.size())});
  }
  bool has_any = false;
  for (std::size_t target = 0; target < profiles.size(); ++target) {
    const Profile mean = mean_profile(profiles[target]);
    const std::span values = std::span(mean).first(inside);
    // If it bends on the way, the nearer half may still be straight.
    const std::size_t first = StraightLine(values).fits() ? 0 : inner_steps;
    const StraightLine line(values.subspan(first));
    if (!line.fits() || !dependence.matters({values.begin(), values.end()}, target)) continue;
    const double part = shared_part(dependence.along(feature, {places[first], near}, compared_rows)[target]);
    double added = 0;
    for (std::size_t at = inside; part > 0 && at < places.size(); ++at) {
      const double lack = line.at((places[at] - places[first]) / step) - mean[at];
      // A net that is on the line or ahead of it may know of a curve.
      const bool lags = lack * line.slope > 0 && std::abs(lack) > 10 * line.furthest / inner_steps;
      const double wanted = lags ? part * lack : added;
      pieces[at - inside].rises[target] = wanted - std::exchange(added, wanted);
      has_any = has_any || lags;
    }
  }
  if (has_any) trend.insert(trend.end(), pieces.begin(), pieces.end());
}

}  // namespace

void set_extrapolation(const Problem& problem, ModelData& model, u64 seed, int threads) {
  if (model.encoding.task() != Task::regression) return;
  const u64 key = random_key(seed, Draw::noise);
  const Dependence trained(problem, model, key, threads);
  const std::vector<FeatureRange> ranges = trained.telling_ranges();
  std::vector<FeatureRange> wavy;
  std::ranges::copy_if(ranges, std::back_inserter(wavy), [&](const auto& range) { return has_wave(trained, range); });
  for (const FeatureRange& range : wavy) {
    for (Member& member : model.members) clip_inputs(member, range, model.is_double);
  }

  const Architecture& net = model.members[0].net;
  if (net.objective > Objective::huber || net.output_activation != Activation::identity) return;
  const Dependence clipped(problem, model, key, threads);
  for (const FeatureRange& range : ranges) {
    continue_beyond(clipped, range.feature, range.low, range.high, range.most, model.trend);
    continue_beyond(clipped, range.feature, range.high, range.low, range.least, model.trend);
  }
}

}  // namespace kernfit::mlp
