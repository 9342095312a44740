// Charts of lines, dots and shaded areas, as SVG.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plot/svg.hpp"

namespace kernfit::plot {

// An area's points go round its edge.
enum class Style { line, dots, area };

struct Line {
  // It is left out of the legend if this is empty.
  std::string name;
  // Those that are not finite are left out.
  std::vector<Point> points;
  Style style = Style::line;
  // A place in the palette. If unset, the line's own place in the chart.
  std::optional<std::size_t> colour;
  // Whether the axes stretch to show all of it.
  bool sets_range = true;
};

// A dashed upright line.
struct Marker {
  double x;
  std::string label;
};

// Any text may come from a user. A legend needs a title to sit under.
struct LineChart {
  std::string title;
  std::string x_label;
  std::string y_label;
  // Ticks on x fall on multiples of this, or on anything if it is 0.
  double least_x_step = 0;
  // If there are any, x runs over 0, 1, 2, ..., and these are its ticks.
  std::vector<std::string> x_names;
  bool is_x_logarithmic = false;
  // It then is, if its values are positive and span a wide range.
  bool may_y_be_logarithmic = true;
  std::vector<Line> lines;
  std::optional<Marker> marker;
};

// In pixels, with room for the labels.
struct Frame {
  double left;
  double top;
  double width;
  double height;
};

// The chart's elements, as one panel of a figure.
std::string draw(const LineChart& chart, const Frame& frame);
// A whole picture.
std::string to_svg(const LineChart& chart);

}  // namespace kernfit::plot
