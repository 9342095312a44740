#include "mlp/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernfit::mlp {
namespace {

double quantile(std::vector<double>& values, double fraction) {
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), position - std::floor(position));
}

Scaling fit_scaling(std::vector<double>& values, const Summary& summary, Scale scale) {
  switch (scale) {
    case Scale::standard: return {summary.mean, summary.deviation};
    case Scale::minmax: return {summary.least, summary.most - summary.least};
    case Scale::robust: {
      // A column that is mostly one value has no interquartile range.
      const double range = quantile(values, 0.75) - quantile(values, 0.25);
      const bool has_range = range > 1e-12 * std::abs(summary.mean) && summary.deviation > 0;
      return {quantile(values, 0.5), has_range ? range : summary.deviation};
    }
    case Scale::none: break;
  }
  return {};
}

}  // namespace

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

void fit_numeric_feature(Feature& feature, std::vector<double> values, Scale scale) {
  const Summary summary(values);
  feature.scaling = fit_scaling(values, summary, scale);
  feature.least = summary.least;
  feature.most = summary.most;
  feature.fill = scale == Scale::robust ? feature.scaling.offset : summary.mean;
}

Scaling fit_target_scaling(std::vector<double> values, Scale scale, Activation output_activation, bool is_poisson) {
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
