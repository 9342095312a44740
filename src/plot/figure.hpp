// What a figure shows, as plain data. svg_figure.cpp draws it, and so does matplotlib in the Python package.
#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace kernfit::plot {

using Numbers = std::vector<double>;

// Most are from Okabe and Ito's palette, which colour-blind readers can tell apart.
inline constexpr std::array palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                    "#e69f00", "#56b4e9", "#7b4fb5", "#333333"};
inline constexpr const char* neutral = "#777777";

struct Tick {
  double value = 0;
  std::string label;
};

// An axis, or a colour bar.
struct Scale {
  std::string label;
  // The values at its ends, from the left or the bottom.
  double low = 0;
  double high = 1;
  bool is_log = false;
  // If it is not 0, a log axis is linear from minus this to this, and logarithmic both ways beyond. From 0 to here is
  // as long as half a decade, which leaves hardly a kink in a curve.
  double linear_below = 0;
  // The values are seconds since 1970.
  bool is_date = false;
  // Ticks fall on whole numbers.
  bool is_whole = false;
  // If there are any, these are its ticks.
  std::vector<Tick> names;
  // It is not, where a neighbour's labels serve.
  bool is_labelled = true;
  bool is_slanted = false;
  // From the layout: the pixels between the axis and its label, which lines up with its neighbours'.
  double label_gap = 0;
};

enum class Style { line, thin, dashed, dots, band };

// A point that is not finite is left out, and breaks a line.
struct Layer {
  // For the legend, or empty.
  std::string name;
  Style style = Style::line;
  std::string colour = palette[0];
  Numbers x;
  // A band has none.
  Numbers y;
  // A band's edges, or the ends of any error bars.
  Numbers lower;
  Numbers upper;
  // Half the width of any level error bars.
  Numbers x_error;
  // How far it may stretch an axis, in spans of the layers that have no such limit.
  double reach = INFINITY;
};

// A dashed upright line.
struct Marker {
  double x = 0;
  std::string label;
};

// It fills its panel.
struct Picture {
  // Row by row from the top. A NaN is grey. There is no picture if this is empty.
  Numbers values;
  std::size_t columns = 0;
  // Evenly spaced along `scale`. A bar shows it, unless it is not labelled.
  std::vector<std::string> colours;
  Scale scale;
  // If there are any, they stand in for the bar, and each value is a place in `colours`.
  std::vector<Tick> key;
};

// In pixels, from the top left.
struct Frame {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

// Any text may come from a user.
struct Panel {
  std::string title;
  Scale x;
  Scale y;
  std::vector<Layer> layers;
  std::vector<Marker> markers;
  Picture picture;
  // Inside the axes. Before the layout it has only a height, and a width unless that is to fill the figure.
  Frame area;
  // Where only some panels can be shown, those of a lower rank go first.
  int rank = 0;
};

// Panels in rows and columns, before the layout.
struct Block {
  std::string heading;
  std::vector<std::vector<Panel>> rows;
};

struct Heading {
  std::string text;
  double left = 0;
  double baseline = 0;
};

struct Figure {
  double width = 0;
  double height = 0;
  std::vector<Heading> headings;
  std::vector<Panel> panels;
};

}  // namespace kernfit::plot
