#pragma once

#include <string>
#include <vector>

namespace kernfit::plot {

struct Tick {
  double value;
  std::string label;
};

// Maps values to pixels, and picks round values to label.
class ChartAxis {
 public:
  // With `least` above `most`, as for no data, the axis runs from 0 to 1. A logarithmic one may be all negative.
  ChartAxis(double least, double most, double first_pixel, double last_pixel, bool logarithmic);

  double pixel(double value) const;
  // At least `spacing` pixels apart, and more for long labels.
  std::vector<Tick> ticks(double spacing, double least_step = 0) const;

 private:
  double warp(double value) const;
  std::vector<Tick> logarithmic_ticks(double most_ticks) const;

  // 0 for an even axis, and otherwise the sign of the values.
  double log_sign_ = 0;
  // After `warp`.
  double low_ = 0;
  double high_ = 1;
  double first_pixel_;
  double last_pixel_;
};

}  // namespace kernfit::plot
