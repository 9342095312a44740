#include "plot/line_chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "core/format.hpp"
#include "plot/axis.hpp"

namespace kernfit::plot {
namespace {

// From Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072B2", "#D55E00", "#009E73", "#CC79A7"};

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

std::pair<double, double> range_of(const LineChart& chart, double Point::* coordinate) {
  std::pair range{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  for (const Line& line : chart.lines) {
    for (const Point point : line.points) {
      if (!is_finite(point) || !line.sets_range) continue;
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

class Painter {
 public:
  Painter(const LineChart& chart, const Frame& frame)
      : chart_(chart),
        frame_(frame),
        left_(frame.left + 76),
        right_(frame.left + frame.width - 24),
        top_(frame.top + (chart.title.empty() ? 12 : 68)),
        bottom_(frame.top + frame.height - 54),
        x_(make_axis(&Point::x, left_, right_)),
        y_(make_axis(&Point::y, bottom_, top_)) {}

  std::string paint() const {
    std::string svg =
        chart_.title.empty() ? "" : text(left_, frame_.top + 28, "start", chart_.title, " font-size=\"16\"");
    svg += text((left_ + right_) / 2, bottom_ + 40, "middle", chart_.x_label);
    svg += text(-(top_ + bottom_) / 2, frame_.left + 17, "middle", chart_.y_label, " transform=\"rotate(-90)\"");
    svg += grid();
    if (chart_.marker) svg += marker(*chart_.marker);
    // An inner picture, so that nothing is drawn outside the axes.
    svg += formatted("<svg x=\"{0}\" y=\"{1}\" width=\"{2}\" height=\"{3}\" viewBox=\"{0} {1} {2} {3}\">\n", left_,
                     top_, right_ - left_, bottom_ - top_);
    for (const Line& line : chart_.lines) svg += draw(line);
    return svg + "</svg>\n" + legend();
  }

 private:
  ChartAxis make_axis(double Point::* coordinate, double first_pixel, double last_pixel) const {
    constexpr double wide_ratio = 10;
    if (coordinate == &Point::x && !chart_.x_names.empty()) {
      return {-0.5, static_cast<double>(chart_.x_names.size()) - 0.5, first_pixel, last_pixel, false};
    }
    const auto [least, most] = range_of(chart_, coordinate);
    const bool is_log = coordinate == &Point::x ? chart_.is_x_logarithmic
                                                : chart_.may_y_be_logarithmic && least > 0 && most / wide_ratio > least;
    return {least, most, first_pixel, last_pixel, is_log};
  }

  const char* colour_of(const Line& line) const {
    return colours.at(line.colour.value_or(&line - chart_.lines.data()) % colours.size());
  }

  // Points far outside are drawn nearer, where a viewer's arithmetic still holds.
  Point pixel(Point point) const {
    return {x_.pixel(point.x), std::clamp(y_.pixel(point.y), top_ - 1e4, bottom_ + 1e4)};
  }

  std::vector<Tick> x_ticks() const {
    constexpr std::size_t most_names = 8;
    const std::vector<std::string>& names = chart_.x_names;
    if (names.empty()) return x_.ticks(std::min(70.0, (right_ - left_) / 5), chart_.least_x_step);
    std::vector<Tick> ticks;
    for (std::size_t at = 0; at < names.size(); at += 1 + (names.size() - 1) / most_names) {
      ticks.push_back({static_cast<double>(at), names[at]});
    }
    return ticks;
  }

  std::string grid() const {
    std::string svg;
    for (const auto& [value, label] : x_ticks()) {
      svg += segment({x_.pixel(value), top_}, {x_.pixel(value), bottom_}, "#e6e6e6");
      svg += text(x_.pixel(value), bottom_ + 18, "middle", label);
    }
    for (const auto& [value, label] : y_.ticks(28)) {
      svg += segment({left_, y_.pixel(value)}, {right_, y_.pixel(value)}, "#e6e6e6");
      svg += text(left_ - 7, y_.pixel(value) + 4, "end", label);
    }
    return svg + formatted("<path d=\"M{} {}V{}H{}\" fill=\"none\" stroke=\"#555\"/>\n", left_, top_, bottom_, right_);
  }

  // At most one to a pixel, which bounds the file and loses no outlier.
  std::string dots(const Line& line) const {
    const bool are_many = line.points.size() > 400;
    std::set<std::pair<long, long>> taken;
    std::string path;
    for (const Point point : line.points) {
      const Point at = pixel(point);
      if (!is_finite(point) || !taken.emplace(std::lround(at.x), std::lround(at.y)).second) continue;
      path += formatted("M{:.1f} {:.1f}h0", at.x, at.y);
    }
    return formatted("<path d=\"{}\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\"/>\n", path,
                     colour_of(line), are_many ? 2 : 5);
  }

  std::string draw(const Line& line) const {
    if (line.style == Style::dots || std::ranges::count_if(line.points, is_finite) == 1) return dots(line);
    std::string pixels;
    for (const Point point : thinned(line.points))
      pixels += formatted("{:.1f},{:.1f} ", pixel(point).x, pixel(point).y);
    if (line.style == Style::area) {
      return formatted("<polygon fill=\"{}\" fill-opacity=\"0.22\" points=\"{}\"/>\n", colour_of(line), pixels);
    }
    return formatted(
        "<polyline fill=\"none\" stroke=\"{}\" stroke-width=\"1.7\" stroke-linejoin=\"round\" points=\"{}\"/>\n",
        colour_of(line), pixels);
  }

  std::string marker(const Marker& marker) const {
    const double at = x_.pixel(marker.x);
    const bool is_right = 2 * at > left_ + right_;
    return segment({at, top_}, {at, bottom_}, "#777", " stroke-dasharray=\"4 4\"") +
           text(at + (is_right ? -6 : 6), top_ + 14, is_right ? "end" : "start", marker.label);
  }

  std::string legend() const {
    std::string svg;
    Point key{left_, top_ - 19};
    for (const Line& line : chart_.lines) {
      if (line.name.empty()) continue;
      const bool is_dot = line.style == Style::dots;
      svg += segment({key.x + (is_dot ? 16 : 0), key.y}, {key.x + (is_dot ? 16 : 22), key.y}, colour_of(line),
                     is_dot                      ? " stroke-width=\"6\" stroke-linecap=\"round\""
                     : line.style == Style::area ? " stroke-width=\"10\" stroke-opacity=\"0.22\""
                                                 : " stroke-width=\"2.5\"");
      svg += text(key.x + 28, key.y + 4, "start", line.name);
      key.x += 120;
    }
    return svg;
  }

  const LineChart& chart_;
  Frame frame_;
  double left_;
  double right_;
  double top_;
  double bottom_;
  ChartAxis x_;
  ChartAxis y_;
};

}  // namespace

std::string draw(const LineChart& chart, const Frame& frame) { return Painter(chart, frame).paint(); }

std::string to_svg(const LineChart& chart) {
  constexpr int width = 720;
  constexpr int height = 440;
  return document(width, height, draw(chart, {0, 0, width, height}));
}

}  // namespace kernfit::plot
