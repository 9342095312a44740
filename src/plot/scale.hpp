// Where values lie along an axis, and choosing its kind and its ends.
#pragma once

#include <span>

#include "plot/figure.hpp"

namespace kernfit::plot {

// Evenly spaced results are evenly spaced on the axis. A plain log axis has 0 and less at minus infinity.
double warp(const Scale& scale, double value);
double unwarp(const Scale& scale, double place);

// From 0 at an axis's low end to 1 at its high end.
class Ruler {
 public:
  explicit Ruler(const Scale& scale) : scale_(scale), low_(warp(scale, scale.low)), high_(warp(scale, scale.high)) {}
  // Halved, so that the widest span does not overflow.
  double operator()(double value) const { return (warp(scale_, value) / 2 - low_ / 2) / (high_ / 2 - low_ / 2); }

 private:
  const Scale& scale_;
  double low_;
  double high_;
};

// Whether none is negative, the positive ones span `least_ratio`, and half of those would crowd into the first
// `share` of a linear axis.
bool crowds_near_zero(Numbers values, double least_ratio, double share);

// Sets the ends to hold the finite values, with a margin. A log axis gets a linear part if any is not positive.
void span_values(Scale& scale, const Numbers& values);
// The same for layers, as far as their reach allows. The label then tells of any linear part.
void span_x(Scale& scale, std::span<const Layer> layers);
void span_y(Scale& scale, std::span<const Layer> layers);

// Which places of a panel, of so many pixels, have a dot already.
class DotGrid {
 public:
  DotGrid(const Scale& across, const Scale& up, double width, double height);
  // Marks the points that take a new place. The rest would not be seen.
  void mark_visible(const Numbers& x, const Numbers& y, std::vector<bool>& marks);

 private:
  // The smallest dots cover this much.
  static constexpr double cell_pixels = 1.3;

  Ruler across_;
  Ruler up_;
  double columns_;
  double rows_;
  std::vector<bool> is_taken_;
};

// An empty list stays so.
void keep_marked(const std::vector<bool>& marks, Numbers& values);

}  // namespace kernfit::plot
