#include "plot/axis.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::plot {
namespace {
constexpr double most_ticks = 8;
}

Axis::Axis(double least, double most, double first_pixel, double last_pixel, bool logarithmic)
    : logarithmic_(logarithmic), first_pixel_(first_pixel), last_pixel_(last_pixel) {
  if (least > most) return;
  const double span = warp(most) - warp(least);
  // Also keeps the ticks of a nearly flat line far enough apart to print differently.
  const double margin =
      span > 0 ? std::max(0.03 * span, 1e-4 * std::abs(warp(most))) : std::max(std::abs(most), 1.0) / 2;
  low_ = warp(least) - margin;
  high_ = warp(most) + margin;
}

double Axis::warp(double value) const { return logarithmic_ ? std::log10(value) : value; }

double Axis::pixel(double value) const {
  return std::lerp(first_pixel_, last_pixel_, (warp(value) - low_) / (high_ - low_));
}

std::vector<double> Axis::ticks(double least_step) const {
  if (logarithmic_) return logarithmic_ticks();
  const double rough = std::max((high_ - low_) / most_ticks, least_step);
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
  std::vector<double> values;
  const double first = std::ceil(low_ / step);
  for (int index = 0; (first + index) * step <= high_; ++index) values.push_back((first + index) * step + 0.0);
  return values;
}

std::vector<double> Axis::logarithmic_ticks() const {
  const auto decades_apart = static_cast<int>(std::ceil((high_ - low_) / most_ticks));
  const std::vector<double> digits = high_ - low_ < 3 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  std::vector<double> values;
  for (auto decade = static_cast<int>(std::floor(low_)); decade <= high_; decade += decades_apart) {
    for (const double digit : digits) {
      const double value = digit * std::pow(10, decade);
      if (warp(value) >= low_ && warp(value) <= high_) values.push_back(value);
    }
  }
  return values;
}

}  // namespace kernfit::plot
