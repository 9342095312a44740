#include "mlp/data/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/random.hpp"

namespace kernfit::mlp {

Summary::Summary(const std::vector<double>& values)
    : least(std::ranges::min(values)), most(std::ranges::max(values)), mean(least), deviation(0) {
  // Measured from the middle in units of half the range, no square overflows or loses the digits that vary.
  const double middle = least / 2 + most / 2;
  const double unit = most / 2 - least / 2;
  // 0.3 beside 0.1 + 0.2 is one value.
  if (unit <= 4 * std::numeric_limits<double>::epsilon() * std::abs(middle)) {
    most = least;
    return;
  }
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values) sum += (value - middle) / unit;
  const double shift = sum / count;
  double squares = 0;
  for (const double value : values) squares += std::pow((value - middle) / unit - shift, 2);
  mean = middle + unit * shift;
  deviation = unit * std::sqrt(squares / count);
}

std::vector<double> present_values(const std::vector<double>& column, const RowList& rows) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const u32 row : rows) {
    if (!std::isnan(column[row])) values.push_back(column[row]);
  }
  return values;
}

Quantiles::Quantiles(const std::vector<double>& values) {
  constexpr std::size_t most_values = 1 << 14;
  if (values.size() <= most_values) {
    sorted_ = values;
  } else {
    // At random, as even steps could fall in with a table that repeats.
    sorted_.resize(most_values);
    for (std::size_t i = 0; i < most_values; ++i) sorted_[i] = values[random_bits(0, i) % values.size()];
  }
  std::ranges::sort(sorted_);
}

double Quantiles::at(double fraction, bool nearest) const {
  const double position = fraction * static_cast<double>(sorted_.size() - 1);
  if (nearest) return sorted_[std::lround(position)];
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted_[below], sorted_[std::min(below + 1, sorted_.size() - 1)], position - std::floor(position));
}

NumberColumn describe_numbers(const std::vector<double>& values) {
  // In spreads. Up to here f32 still has five digits for what varies.
  constexpr double far_from_zero = 64;
  const auto [least, most] = std::ranges::minmax(values);
  const Quantiles quantiles(values);
  const double middle = quantiles.at(0.5, true);
  double size = quantiles.at(0.95, true) / 2 - quantiles.at(0.05, true) / 2;
  if (size <= 1e-12 * std::abs(middle)) size = most / 2 - least / 2;
  const double spread = size > 0 ? std::ldexp(1, std::ilogb(size)) : 1;
  return {{std::abs(middle) / far_from_zero > spread ? middle : 0, spread}, least, most};
}

Scaling fit_scaling(const std::vector<double>& values, const Summary& summary, Scale scale) {
  switch (scale) {
    case Scale::standard: return {summary.mean, summary.deviation};
    case Scale::minmax: return {summary.least, summary.most - summary.least};
    case Scale::robust: {
      // A column that is mostly one value has no interquartile range.
      const Quantiles quantiles(values);
      const double range = quantiles.at(0.75) - quantiles.at(0.25);
      const bool has_range = range > 1e-12 * std::abs(quantiles.at(0.5)) && summary.deviation > 0;
      return {quantiles.at(0.5), has_range ? range : summary.deviation};
    }
    case Scale::none: break;
  }
  return {};
}

InputRule<double> rule_for(const Scaling& scaling, const Scaling& storage) {
  if (scaling.spread == 0) return {};
  return {storage.apply(scaling.offset), storage.spread / scaling.spread, std::numeric_limits<double>::infinity()};
}

Scaling fit_target_scaling(const std::vector<double>& values, Scale scale, Activation output_activation,
                           bool is_poisson) {
  if (scale == Scale::none) return {};
  const Summary summary(values);
  Scaling scaling = fit_scaling(values, summary, scale);
  if (is_poisson) {
    scaling = {0, summary.mean};
  } else if (output_activation == Activation::sigmoid) {
    scaling = {summary.least, summary.most - summary.least};
  } else if (output_activation == Activation::tanh) {
    scaling = {summary.least / 2 + summary.most / 2, summary.most / 2 - summary.least / 2};
  } else if (output_activation != Activation::identity && scale != Scale::minmax) {
    scaling = {std::min(summary.least, 0.0),
               std::hypot(summary.mean - std::min(summary.least, 0.0), summary.deviation)};
  }
  if (scaling.spread == 0) scaling.spread = 1;
  return scaling;
}

bool can_reach(Activation output_activation, double least, double most) {
  constexpr double slack = 1e-9;
  if (output_activation == Activation::identity) return true;
  const bool is_bounded = output_activation == Activation::sigmoid || output_activation == Activation::tanh;
  return least >= (output_activation == Activation::tanh ? -1 : 0) - slack && (!is_bounded || most <= 1 + slack);
}

}  // namespace kernfit::mlp
