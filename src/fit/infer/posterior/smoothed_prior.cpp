#include "fit/infer/posterior/smoothed_prior.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

constexpr double impossible = 1e12;

// Of a standard normal density's mass between these.
double cost_between(double low, double high) {
  if (low + high < 0) std::tie(low, high) = std::pair(-high, -low);
  const double mass = (std::erfc(low / std::numbers::sqrt2) - std::erfc(high / std::numbers::sqrt2)) / 2;
  return mass > 0 ? -2 * std::log(mass) : std::min(low * low + 100, impossible);
}

}  // namespace

SmoothedPrior::SmoothedPrior(const Axis& axis, const Distribution* prior)
    : low_(grid::least(axis)), high_(grid::most(axis)), is_logarithmic_(axis.log) {
  if (prior == nullptr) return;
  formula::Graph graph;
  typical_ = prior->typical_value();
  const formula::NodeId curvature = prior->curvature(graph, graph.constant(typical_));
  curvature_ = graph[curvature].value;
  cost_.emplace(graph, std::array{prior->cost(graph, graph.input(0))}, 1);
}

// By the midpoint rule, between points about the value and about where a normal prior would draw it.
double SmoothedPrior::cost(double value, double error) const {
  constexpr int steps = 5;
  constexpr double step = 0.8;
  if (!std::isfinite(value) || !(error > 0) || !std::isfinite(error)) return impossible;
  const double of_scale = is_logarithmic_ ? 2 * std::log(std::abs(std::clamp(value, low_, high_)) + 1e-100) : 0;
  if (!cost_) return of_scale + cost_between((low_ - value) / error, (high_ - value) / error);

  const double pull = 1 / (1 + 1 / (curvature_ * error * error));
  const double width = 1 / std::sqrt(curvature_ + 1 / (error * error));
  std::vector<double> points;
  for (const auto& [centre, scale] : {std::pair(value, error), {std::lerp(value, typical_, pull), width}}) {
    for (int at = -steps; at <= steps; ++at)
      points.push_back(std::clamp(std::clamp(centre, low_, high_) + at * step * scale, low_, high_));
  }
  std::ranges::sort(points);
  std::vector<double> memory;
  std::vector<double> costs;
  for (std::size_t at = 1; at < points.size(); ++at) {
    const double middle = std::midpoint(points[at - 1], points[at]);
    const double span = std::min(points[at] - points[at - 1], step * error);
    cost_->evaluate(&middle, memory);
    const double cost = memory[cost_->results[0]] + std::pow((middle - value) / error, 2) - 2 * std::log(span / error);
    if (std::isfinite(cost)) costs.push_back(cost);
  }
  if (costs.empty()) return impossible;
  const double least = std::ranges::min(costs);
  double sum = 0;
  for (const double cost : costs) sum += std::exp((least - cost) / 2);
  return std::min(of_scale + least - 2 * std::log(sum), impossible);
}

}  // namespace kernfit::fitting::sampling
