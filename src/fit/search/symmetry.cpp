#include "fit/search/symmetry.hpp"

#include <algorithm>
#include <numbers>

namespace kernfit::fitting {

// Wraps a phase into its range.
bool Symmetries::fits(Values& values, int parameter) const {
  double& value = values[parameter];
  const double period = space_->periods[parameter];
  if (space_->goes_round(parameter)) {
    value = space_->wrapped(parameter, value);
  } else if (period > 0) {
    value -= period * std::floor((value - space_->low[parameter]) / period);
  }
  return value >= space_->low[parameter] && value <= space_->high[parameter];
}

bool Symmetries::apply(const Flip& flip, Values& values) const {
  if (!(values[flip.key] < 0)) return false;
  std::array<double, most_changes> before{};
  bool is_allowed = true;
  for (std::size_t at = 0; at < flip.changes.size(); ++at) {
    const auto [parameter, factor, shift] = flip.changes[at];
    before.at(at) = values[parameter];
    values[parameter] = factor * values[parameter] + shift;
    is_allowed &= fits(values, parameter);
  }
  for (std::size_t at = 0; !is_allowed && at < flip.changes.size(); ++at)
    values[flip.changes[at].parameter] = before[at];
  return is_allowed;
}

bool Symmetries::apply(const Alias& alias, Values& values) const {
  const auto turned = [&](double value) { return alias.is_period ? 1 / value : value; };
  const double now = turned(values[alias.frequency]);
  if (!(std::abs(now) > alias.step / 2) || std::isinf(now)) return false;
  const double low = space_->low[alias.frequency];
  const double high = space_->high[alias.frequency];
  const double slowest = alias.is_period ? 1 / std::max(-low, high) : std::max({low, -high, 0.0});
  const auto mirror = std::ranges::find(flips_, alias.frequency, &Flip::key);
  // The lowest alias that is allowed lies within a step of the slowest frequency, on one side of zero or the other.
  Values best;
  double lowest = std::abs(now) * (1 - 1e-9);
  for (const double side : {1, -1}) {
    for (const double further : {0, 1}) {
      const double steps = side * (std::ceil((slowest - side * now) / alias.step) + further);
      Values other = values;
      other[alias.frequency] = turned(now + steps * alias.step);
      if (alias.phase >= 0) other[alias.phase] += steps * alias.phase_step;
      const Cycle* const epoch = alias.epoch < 0 ? nullptr : &cycles_[alias.epoch];
      // The angle on the first row stays as it is.
      if (epoch != nullptr)
        other[epoch->parameter] = std::lerp(epoch->first, other[epoch->parameter], now / (now + steps * alias.step));
      if (mirror != flips_.end()) apply(*mirror, other);
      if (epoch != nullptr) apply(*epoch, other);
      const bool is_allowed = fits(other, alias.frequency) && (alias.phase < 0 || fits(other, alias.phase)) &&
                              (epoch == nullptr || fits(other, epoch->parameter));
      if (!is_allowed || !(std::abs(now + steps * alias.step) < lowest)) continue;
      lowest = std::abs(now + steps * alias.step);
      best = std::move(other);
    }
  }
  if (!best.empty()) values = best;
  return !best.empty();
}

bool Symmetries::apply(const Cycle& cycle, Values& values) const {
  const double size = cycle.frequency < 0 ? 1 : std::abs(values[cycle.frequency]);
  const double length = cycle.is_period ? cycle.length * size : cycle.length / size;
  const double low = space_->low[cycle.parameter];
  const double high = space_->high[cycle.parameter];
  const double first = std::max(low, std::min(cycle.first, high - length));
  const bool turns =
      cycle.amplitude >= 0 && values[cycle.amplitude] < 0 && -values[cycle.amplitude] <= space_->high[cycle.amplitude];
  const double shifted = values[cycle.parameter] + (turns ? length / 2 : 0);
  const double cycles = std::floor((shifted - first) / length);
  const double wrapped = shifted - cycles * length;
  if ((cycles == 0 && !turns) || !(wrapped >= low && wrapped <= high)) return false;
  values[cycle.parameter] = wrapped;
  if (turns) values[cycle.amplitude] *= -1;
  return true;
}

void Symmetries::Follower::follow(Values& values, int first, int second) const {
  if (is_reversed) std::swap(first, second);
  for (const int parameter : parameters) {
    double& value = values[parameter];
    switch (rule) {
      case Rule::complement: value = 1 - value; break;
      case Rule::reciprocal: value = 1 / value; break;
      case Rule::ratio: value *= values[first] / values[second]; break;
      case Rule::difference: value += values[first] - values[second]; break;
      case Rule::right_angle: value += std::numbers::pi / 2; break;
    }
  }
}

void Symmetries::swap(Values& values, const std::vector<int>& first, const std::vector<int>& second,
                      const Follower& follower) {
  for (std::size_t at = 0; at < first.size(); ++at) std::swap(values[first[at]], values[second[at]]);
  follower.follow(values, first[0], second[0]);
}

bool Symmetries::apply(const Exchange& exchange, Values& values) const {
  const std::vector<int>& followers = exchange.follower.parameters;
  const auto is_allowed = [&](int at) { return fits(values, at); };
  bool has_changed = false;
  for (auto first = exchange.terms.begin(); first != exchange.terms.end(); ++first) {
    for (auto second = first + 1; second != exchange.terms.end(); ++second) {
      if (!(values[second->front()] < values[first->front()])) continue;
      Values followed;
      for (const int at : followers) followed.push_back(values[at]);
      swap(values, *first, *second, exchange.follower);
      if (std::ranges::all_of(*first, is_allowed) && std::ranges::all_of(*second, is_allowed) &&
          std::ranges::all_of(followers, is_allowed)) {
        has_changed = true;
        continue;
      }
      swap(values, *first, *second, {});
      for (std::size_t at = 0; at < followers.size(); ++at) values[followers[at]] = followed[at];
    }
  }
  return has_changed;
}

std::optional<std::pair<int, int>> Symmetries::exchangeable(const Values& values) const {
  for (const auto& [terms, follower] : exchanges_) {
    Values swapped = values;
    swap(swapped, terms[0], terms[1], follower);
    if (std::ranges::all_of(space_->free, [&](int at) { return fits(swapped, at); }))
      return std::pair(terms[0][0], terms[1][0]);
  }
  return std::nullopt;
}

bool Symmetries::canonicalise(Values& values) const {
  bool has_changed = false;
  for (const Alias& alias : aliases_) has_changed |= apply(alias, values);
  for (const Flip& flip : flips_) has_changed |= apply(flip, values);
  for (const Exchange& exchange : exchanges_) has_changed |= apply(exchange, values);
  for (const Cycle& cycle : cycles_) has_changed |= apply(cycle, values);
  return has_changed;
}

}  // namespace kernfit::fitting
