// Line charts as SVG.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kernfit::plot {

struct Point {
  double x;
  double y;
};

struct Line {
  std::string name;
  // Those that are not finite are left out.
  std::vector<Point> points;
};

// A dashed upright line.
struct Marker {
  double x;
  std::string label;
};

// Any text may come from a user. The y axis is logarithmic if its values are positive and span a wide range.
struct LineChart {
  std::string title;
  std::string x_label;
  std::string y_label;
  // Ticks on x fall on multiples of this, or on anything if it is 0.
  double least_x_step = 0;
  std::vector<Line> lines;
  std::optional<Marker> marker;
};

std::string to_svg(const LineChart& chart);

}  // namespace kernfit::plot
