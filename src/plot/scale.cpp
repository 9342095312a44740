#include "plot/scale.hpp"

#include <algorithm>
#include <limits>

#include "plot/ticks.hpp"

namespace kernfit::plot {
namespace {

// Error bars are shown whole, but for those that are far longer than the rest.
constexpr double bar_reach = 1e3;
constexpr double long_bar_reach = 0.25;
// Bands and terms dive towards zero, which a log axis would follow for decades.
constexpr double downward_log_reach = 0.1;

// The lower one, of the finite values. NaN if there are none.
double median_of(Numbers values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return NAN;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// A power of ten under the least positive value, or near the usual negative one, which is as a rule noise.
double linear_part(const Numbers& values) {
  Numbers negatives;
  double nearest = INFINITY;
  double farthest = 0;
  bool has_zero = false;
  bool has_positive = false;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    if (value < 0) negatives.push_back(-value);
    if (value != 0) nearest = std::min(nearest, std::abs(value));
    farthest = std::max(farthest, std::abs(value));
    has_zero |= value == 0;
    has_positive |= value > 0;
  }
  if (negatives.empty() && !has_zero) return 0;
  if (farthest == 0) return 1;
  if (!negatives.empty() && has_positive) nearest = std::min(3 * median_of(std::move(negatives)), farthest);
  return std::pow(10, std::floor(std::log10(std::max({nearest, 1e-15 * farthest, 1e-300}))));
}

// After `warp`.
struct Extent {
  void add(double place) {
    if (!std::isfinite(place)) return;
    low = std::min(low, place);
    high = std::max(high, place);
  }

  double low = INFINITY;
  double high = -INFINITY;
};

Extent extent_of(Scale& scale, const Numbers& values) {
  scale.linear_below = scale.is_log ? linear_part(values) : 0;
  Extent extent;
  for (const double value : values) extent.add(warp(scale, value));
  return extent;
}

void set_ends(Scale& scale, Extent extent) {
  constexpr double largest = std::numeric_limits<double>::max();
  if (extent.low > extent.high) extent = {0, 1};
  // Also keeps the ticks of a nearly flat line far enough apart to print differently.
  const double margin = extent.high > extent.low
                            ? std::max(0.04 * extent.high - 0.04 * extent.low, 1e-12 * std::abs(extent.high))
                        : extent.high == 0 || scale.is_log ? 0.5
                                                           : std::abs(extent.high) / 2;
  const double least = scale.is_log && scale.linear_below == 0 ? std::numeric_limits<double>::denorm_min() : -largest;
  scale.low = std::max(unwarp(scale, extent.low - margin), least);
  scale.high = std::min(unwarp(scale, extent.high + margin), largest);
}

// `visit(layer, add)` calls `add(value, reach)` for each of the layer's values.
template <class Visit>
void span_layers(Scale& scale, std::span<const Layer> layers, const Visit& visit) {
  Numbers firm;
  for (const Layer& layer : layers) {
    visit(layer, [&](double value, double reach) {
      if (std::isinf(reach)) firm.push_back(value);
    });
  }
  const Extent core = extent_of(scale, firm);
  const double span = core.high > core.low ? core.high - core.low : INFINITY;
  Extent extent = core;
  for (const Layer& layer : layers) {
    visit(layer, [&](double value, double reach) {
      const double place = warp(scale, value);
      if (std::isinf(reach) || reach == 0 || !std::isfinite(place)) return;
      if (scale.linear_below > 0 && core.low >= 0 && place < 0) return;
      const double down = scale.is_log ? std::min(reach, downward_log_reach) : reach;
      extent.add(std::isinf(span) ? place : std::clamp(place, core.low - down * span, core.high + reach * span));
    });
  }
  set_ends(scale, extent);
  if (scale.linear_below > 0 && core.high >= 0 && !scale.label.empty())
    scale.label += (core.low < 0 ? " (linear within ±" : " (linear below ") + short_number(scale.linear_below) + ")";
}

}  // namespace

double warp(const Scale& scale, double value) {
  if (!scale.is_log) return value;
  if (scale.linear_below == 0) return value < 0 ? -INFINITY : std::log10(value);
  if (std::abs(value) <= scale.linear_below) return value / scale.linear_below / 2;
  return std::copysign(0.5 + std::log10(std::abs(value)) - std::log10(scale.linear_below), value);
}

double unwarp(const Scale& scale, double place) {
  if (!scale.is_log) return place;
  if (scale.linear_below == 0) return std::pow(10, place);
  return scale.linear_below *
         (std::abs(place) <= 0.5 ? 2 * place : std::copysign(std::pow(10, std::abs(place) - 0.5), place));
}

bool crowds_near_zero(Numbers values, double least_ratio, double share) {
  if (std::ranges::any_of(values, [](double value) { return value < 0; })) return false;
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (values.size() < 3) return false;
  const auto [least, most] = std::ranges::minmax(values);
  return most / least_ratio >= least && median_of(std::move(values)) < share * most;
}

void span_values(Scale& scale, const Numbers& values) { set_ends(scale, extent_of(scale, values)); }

void span_x(Scale& scale, std::span<const Layer> layers) {
  span_layers(scale, layers, [](const Layer& layer, const auto& add) {
    for (const double x : layer.x) add(x, layer.reach);
    const double longest = 5 * median_of(layer.x_error);
    for (std::size_t at = 0; at < layer.x_error.size(); ++at) {
      for (const double error : {-layer.x_error[at], layer.x_error[at]})
        add(layer.x[at] + error, layer.x_error[at] > longest ? long_bar_reach : bar_reach);
    }
  });
}

void span_y(Scale& scale, std::span<const Layer> layers) {
  span_layers(scale, layers, [](const Layer& layer, const auto& add) {
    for (const double y : layer.y) add(y, layer.reach);
    Numbers lengths(layer.lower.size());
    std::ranges::transform(layer.upper, layer.lower, lengths.begin(), std::minus());
    const double longest = 5 * median_of(lengths);
    for (std::size_t at = 0; at < lengths.size(); ++at) {
      for (const double y : {layer.lower[at], layer.upper[at]})
        add(y, layer.style == Style::band ? layer.reach : lengths[at] > longest ? long_bar_reach : bar_reach);
    }
  });
}

DotGrid::DotGrid(const Scale& across, const Scale& up, double width, double height)
    : across_(across),
      up_(up),
      columns_(std::ceil(width / cell_pixels)),
      rows_(std::ceil(height / cell_pixels)),
      is_taken_(static_cast<std::size_t>(columns_ * rows_)) {}

void DotGrid::mark_visible(const Numbers& x, const Numbers& y, std::vector<bool>& marks) {
  for (std::size_t at = 0; at < x.size(); ++at) {
    const double column = std::floor(across_(x[at]) * columns_);
    const double row = std::floor(up_(y[at]) * rows_);
    if (!(column >= 0 && column < columns_ && row >= 0 && row < rows_)) continue;
    const auto cell = static_cast<std::size_t>(row * columns_ + column);
    if (!is_taken_[cell]) marks[at] = true;
    is_taken_[cell] = true;
  }
}

void keep_marked(const std::vector<bool>& marks, Numbers& values) {
  Numbers kept;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (marks[at]) kept.push_back(values[at]);
  }
  values = std::move(kept);
}

}  // namespace kernfit::plot
