#include "plot/line_chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "plot/axis.hpp"

namespace kernfit::plot {
namespace {

constexpr int width = 720;
constexpr int height = 440;
constexpr int left = 76;
constexpr int right = width - 24;
constexpr int top = 68;
constexpr int bottom = height - 54;
// From Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072B2", "#D55E00", "#009E73", "#CC79A7"};

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';  // XML forbids most of them.
    safe += letter == '&'   ? "&amp;"
            : letter == '<' ? "&lt;"
            : letter == '>' ? "&gt;"
                            : std::string(1, is_control ? ' ' : letter);
  }
  return safe;
}

std::string text(double x, double y, std::string_view anchor, std::string_view content, std::string_view style = "") {
  return formatted("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y, anchor, style,
                   escaped(content));
}

std::string segment(Point from, Point to, std::string_view colour, std::string_view style = "") {
  return formatted("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"{}/>\n", from.x, from.y, to.x, to.y, colour,
                   style);
}

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

std::pair<double, double> range_of(const LineChart& chart, double Point::* coordinate) {
  std::pair range{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  for (const Line& line : chart.lines) {
    for (const Point point : line.points) {
      if (is_finite(point))
        range = {std::min(range.first, point.*coordinate), std::max(range.second, point.*coordinate)};
    }
  }
  return range;
}

// Keeps the lowest and highest of each run of points, so a long line stays small and loses no spike.
std::vector<Point> thinned(std::vector<Point> points) {
  constexpr std::size_t most_runs = 1000;
  std::erase_if(points, [](Point point) { return !is_finite(point); });
  if (points.size() <= 2 * most_runs) return points;
  std::vector<Point> kept;
  for (std::size_t run = 0; run < most_runs; ++run) {
    const auto [low, high] = std::ranges::minmax_element(
        &points[points.size() * run / most_runs], points.data() + points.size() * (run + 1) / most_runs, {}, &Point::y);
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
  }
  return kept;
}

std::string draw_grid(const LineChart& chart, const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks(chart.least_x_step)) {
    svg += segment({x.pixel(tick), top}, {x.pixel(tick), bottom}, "#e6e6e6");
    svg += text(x.pixel(tick), bottom + 18, "middle", formatted("{:.10g}", tick));
  }
  for (const double tick : y.ticks()) {
    svg += segment({left, y.pixel(tick)}, {right, y.pixel(tick)}, "#e6e6e6");
    svg += text(left - 7, y.pixel(tick) + 4, "end", formatted("{:.6g}", tick));
  }
  return svg + formatted("<path d=\"M{} {}V{}H{}\" fill=\"none\" stroke=\"#555\"/>\n", left, top, bottom, right);
}

std::string draw_line(const Line& line, const char* colour, const Axis& x, const Axis& y) {
  const std::vector<Point> points = thinned(line.points);
  if (points.size() == 1) {
    return formatted("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\" fill=\"{}\"/>\n", x.pixel(points[0].x),
                     y.pixel(points[0].y), colour);
  }
  std::string pixels;
  for (const Point point : points) pixels += formatted("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
  return formatted(
      "<polyline fill=\"none\" stroke=\"{}\" stroke-width=\"1.7\" stroke-linejoin=\"round\" points=\"{}\"/>\n", colour,
      pixels);
}

std::string draw_marker(const Marker& marker, const Axis& x) {
  const double at = x.pixel(marker.x);
  const bool is_right = 2 * at > left + right;
  return segment({at, top}, {at, bottom}, "#777", " stroke-dasharray=\"4 4\"") +
         text(at + (is_right ? -6 : 6), top + 14, is_right ? "end" : "start", marker.label);
}

}  // namespace

std::string to_svg(const LineChart& chart) {
  constexpr double wide_ratio = 10;
  const auto [least_x, most_x] = range_of(chart, &Point::x);
  const auto [least_y, most_y] = range_of(chart, &Point::y);
  const Axis x(least_x, most_x, left, right, false);
  const Axis y(least_y, most_y, bottom, top, least_y > 0 && most_y / wide_ratio > least_y);

  std::string svg = formatted(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<rect width=\"{0}\" height=\"{1}\" "
      "fill=\"#fff\"/>\n",
      width, height);
  svg += text(left, 28, "start", chart.title, " font-size=\"16\"");
  svg += text((left + right) / 2.0, height - 14, "middle", chart.x_label);
  svg += text(-(top + bottom) / 2.0, 17, "middle", chart.y_label, " transform=\"rotate(-90)\"");
  svg += draw_grid(chart, x, y);
  if (chart.marker) svg += draw_marker(*chart.marker, x);
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    const char* colour = colours.at(index % colours.size());
    const double key = left + 120.0 * static_cast<double>(index);
    svg += draw_line(chart.lines[index], colour, x, y);
    svg += segment({key, 49}, {key + 22, 49}, colour, " stroke-width=\"2.5\"");
    svg += text(key + 28, 53, "start", chart.lines[index].name);
  }
  return svg + "</svg>\n";
}

}  // namespace kernfit::plot
