// The few SVG elements that charts are made of. Coordinates are in pixels.
#pragma once

#include <string>
#include <string_view>

namespace kernfit::plot {

struct Point {
  double x;
  double y;
};

// `content` may come from a user. `style` is more attributes, each after a space.
std::string text(double x, double y, std::string_view anchor, std::string_view content, std::string_view style = "");
std::string segment(Point from, Point to, std::string_view colour, std::string_view style = "");
std::string document(int width, int height, const std::string& elements);

}  // namespace kernfit::plot
