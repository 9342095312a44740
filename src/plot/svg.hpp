// The few SVG elements that charts are made of. Coordinates are in pixels.
#pragma once

#include <string>
#include <string_view>

namespace kernfit::plot {

struct Point {
  double x;
  double y;
};

// In pixels, of a wide sans-serif font. A viewer chooses the real one.
double text_width(std::string_view content, double font_size = 12);
// Cut short with an ellipsis, if it is wider.
std::string elided(std::string_view content, double width, double font_size = 12);

// `content` may come from a user. `style` is more attributes, each after a space.
std::string text(double x, double y, std::string_view anchor, std::string_view content, std::string_view style = "");
std::string segment(Point from, Point to, std::string_view colour, std::string_view style = "");
std::string document(int width, int height, const std::string& elements);

}  // namespace kernfit::plot
