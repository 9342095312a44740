#pragma once

#include <vector>

namespace kernfit::plot {

// Maps values to pixels, and picks round values to label.
class Axis {
 public:
  // With `least` above `most`, as for no data, the axis runs from 0 to 1.
  Axis(double least, double most, double first_pixel, double last_pixel, bool logarithmic);

  double pixel(double value) const;
  std::vector<double> ticks(double least_step = 0) const;

 private:
  double warp(double value) const;
  std::vector<double> logarithmic_ticks() const;

  bool logarithmic_;
  // After `warp`.
  double low_ = 0;
  double high_ = 1;
  double first_pixel_;
  double last_pixel_;
};

}  // namespace kernfit::plot
