#include "plot/axis.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"

namespace kernfit::plot {

ChartAxis::ChartAxis(double least, double most, double first_pixel, double last_pixel, bool logarithmic)
    : first_pixel_(first_pixel), last_pixel_(last_pixel) {
  if (least > most) return;
  // Within a factor of ten there would be too few round values to label.
  if (logarithmic) log_sign_ = least > 0 && most > 10 * least ? 1 : most < 0 && least < 10 * most ? -1 : 0;
  const double span = warp(most) - warp(least);
  // Also keeps the ticks of a nearly flat line far enough apart to print differently.
  const double margin = span > 0    ? std::max(0.03 * span, 1e-12 * std::abs(warp(most)))
                        : most == 0 ? 0.5
                                    : std::abs(most) / 2;
  low_ = warp(least) - margin;
  high_ = warp(most) + margin;
}

double ChartAxis::warp(double value) const {
  return log_sign_ == 0 ? value : log_sign_ * std::log10(log_sign_ * value);
}

double ChartAxis::pixel(double value) const {
  return std::lerp(first_pixel_, last_pixel_, (warp(value) - low_) / (high_ - low_));
}

std::vector<Tick> ChartAxis::ticks(double spacing, double least_step) const {
  const double most_ticks = std::abs(last_pixel_ - first_pixel_) / spacing;
  if (log_sign_ != 0) return logarithmic_ticks(most_ticks);
  const double size = std::max(std::abs(low_), std::abs(high_));
  const int digits = std::max(6, static_cast<int>(std::min(std::log10(size / (high_ - low_)), 15.0)) + 3);
  const double rough = std::max((high_ - low_) / most_ticks * digits / 6, least_step);
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
  std::vector<Tick> ticks;
  const double first = std::ceil(low_ / step);
  for (int index = 0; (first + index) * step <= high_ && index <= most_ticks; ++index) {
    const double value = (first + index) * step + 0.0;
    ticks.push_back({value, formatted("{:.{}g}", value, digits)});
  }
  return ticks;
}

std::vector<Tick> ChartAxis::logarithmic_ticks(double most_ticks) const {
  const auto decades_apart = static_cast<int>(std::ceil((high_ - low_) / most_ticks));
  const double ticks_per_decade = most_ticks / (high_ - low_);
  const std::vector<double> digits = ticks_per_decade >= 3   ? std::vector{1.0, 2.0, 5.0}
                                     : ticks_per_decade >= 2 ? std::vector{1.0, 3.0}
                                                             : std::vector{1.0};
  const auto [first, last] = std::minmax({log_sign_ * low_, log_sign_ * high_});
  std::vector<Tick> ticks;
  for (auto decade = static_cast<int>(std::floor(first)); decade <= last; decade += decades_apart) {
    for (const double digit : digits) {
      const double value = log_sign_ * digit * std::pow(10, decade);
      if (warp(value) >= low_ && warp(value) <= high_) ticks.push_back({value, formatted("{:.6g}", value)});
    }
  }
  return ticks;
}

}  // namespace kernfit::plot
