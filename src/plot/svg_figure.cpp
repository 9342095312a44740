// Draws a figure as SVG.
#include "plot/svg_figure.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "plot/layout.hpp"
#include "plot/png.hpp"
#include "plot/scale.hpp"
#include "plot/ticks.hpp"

namespace kernfit::plot {
namespace {

constexpr const char* axis_colour = "#555";
constexpr const char* grid_colour = "#e6e6e6";
constexpr const char* band_opacity = "0.22";

Colour colour_from(const std::string& hex) {
  const unsigned long bits = std::stoul(hex.substr(1), nullptr, 16);
  return {static_cast<unsigned char>(bits >> 16U), static_cast<unsigned char>(bits >> 8U),
          static_cast<unsigned char>(bits)};
}

Colour blend(const std::vector<Colour>& stops, double share) {
  constexpr Colour grey{200, 200, 200};
  if (std::isnan(share)) return grey;
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour{};
  for (std::size_t part = 0; part < colour.size(); ++part) {
    colour.at(part) = static_cast<unsigned char>(
        std::lround(std::lerp(stops[below].at(part), stops[below + 1].at(part), place - static_cast<double>(below))));
  }
  return colour;
}

std::string stroke_of(Style style) {
  return style == Style::thin     ? R"( stroke-width="0.9" stroke-opacity="0.7")"
         : style == Style::dashed ? R"( stroke-width="1.4" stroke-dasharray="5 3")"
                                  : R"( stroke-width="1.8")";
}

class Painter {
 public:
  Painter(const Panel& panel, double page_width)
      : panel_(panel), area_(panel.area), page_width_(page_width), x_(panel.x), y_(panel.y) {
    for (const Layer& layer : panel.layers) dots_ += layer.style == Style::dots ? layer.x.size() : 0;
  }

  std::string paint() const {
    std::string svg = has_picture() ? picture() : "";
    svg += x_axis() + y_axis();
    svg += formatted("<path d=\"M{} {}V{}H{}{}\" fill=\"none\" stroke=\"{}\"/>\n", area_.left, area_.top, bottom(),
                     right(), has_picture() ? formatted("V{}Z", area_.top) : "", axis_colour);
    // An inner picture, so that nothing is drawn outside the axes.
    svg += formatted("<svg x=\"{0}\" y=\"{1}\" width=\"{2}\" height=\"{3}\" viewBox=\"{0} {1} {2} {3}\">\n", area_.left,
                     area_.top, area_.width, area_.height);
    // Bands and crowds of thin lines lie under the dots, and other lines over them.
    for (const Style style : {Style::band, Style::thin, Style::dots, Style::dashed, Style::line}) {
      for (const Layer& layer : panel_.layers) svg += layer.style == style ? draw(layer) : "";
    }
    svg += "</svg>\n";
    for (const Marker& marker : panel_.markers) svg += draw(marker);
    if (!panel_.title.empty()) {
      svg += text(area_.left, area_.top - title_offset(panel_), "start",
                  elided(panel_.title, area_.width + 40, title_size), formatted(" font-size=\"{}\"", title_size));
    }
    return svg + legend();
  }

 private:
  bool has_picture() const { return !panel_.picture.values.empty(); }
  double right() const { return area_.left + area_.width; }
  double bottom() const { return area_.top + area_.height; }
  // Points far outside are drawn nearer, where a viewer's arithmetic still holds.
  double column(double x) const { return area_.left + area_.width * std::clamp(x_(x), -20.0, 20.0); }
  double row(double y) const { return bottom() - area_.height * std::clamp(y_(y), -20.0, 20.0); }

  std::string x_axis() const {
    const Scale& scale = panel_.x;
    std::string svg;
    for (const auto& [value, label] : level_ticks(scale, area_.width)) {
      const double x = column(value);
      if (!has_picture()) svg += segment({x, area_.top}, {x, bottom()}, grid_colour);
      if (!scale.is_labelled) continue;
      svg += segment({x, bottom()}, {x, bottom() + 4}, axis_colour);
      const double y = bottom() + (scale.is_slanted ? 13 : 18);
      svg += scale.is_slanted
                 ? text(x + 3, y, "end", label, formatted(" transform=\"rotate(-45 {:.1f} {:.1f})\"", x + 3, y))
                 : text(std::max(std::min(x, page_width_ - text_width(label) / 2 - 2), text_width(label) / 2 + 2), y,
                        "middle", label);
    }
    if (!scale.is_labelled || scale.label.empty()) return svg;
    return svg + text(area_.left + area_.width / 2, bottom() + scale.label_gap + 15, "middle",
                      elided(scale.label, area_.width + 30));
  }

  std::string y_axis() const {
    const Scale& scale = panel_.y;
    std::string svg;
    for (const auto& [value, label] : upright_ticks(scale, area_.height)) {
      const double y = row(value);
      if (!has_picture()) svg += segment({area_.left, y}, {right(), y}, grid_colour);
      if (!scale.is_labelled) continue;
      svg += segment({area_.left - 4, y}, {area_.left, y}, axis_colour);
      // The panel above or below may be only a few pixels away.
      svg += text(area_.left - 7, std::clamp(y + 4, area_.top + 7, bottom() + 1), "end", label);
    }
    if (!scale.is_labelled || scale.label.empty()) return svg;
    return svg + text(-(area_.top + area_.height / 2), area_.left - scale.label_gap - 7, "middle",
                      elided(scale.label, area_.height + 30), " transform=\"rotate(-90)\"");
  }

  std::string picture() const {
    constexpr int bar_steps = 128;
    const Picture& own = panel_.picture;
    std::vector<Colour> stops(own.colours.size());
    std::ranges::transform(own.colours, stops.begin(), colour_from);
    const Ruler ruler(own.scale);
    std::vector<Colour> pixels(own.values.size());
    std::ranges::transform(own.values, pixels.begin(), [&](double value) { return blend(stops, ruler(value)); });
    std::string svg = image({area_.left, area_.top}, {area_.width, area_.height}, pixels, own.columns);
    if (!own.scale.is_labelled) return svg;
    for (Point place{right() + 10, area_.top}; const auto& [code, name] : own.key) {
      svg += image(place, {11, 11}, {stops.at(static_cast<std::size_t>(code))}, 1);
      svg += text(place.x + 16, place.y + 10, "start", name);
      place.y += legend_row_height;
    }
    if (!own.key.empty()) return svg;

    std::vector<Colour> bar(bar_steps);
    for (int step = 0; step < bar_steps; ++step) bar[step] = blend(stops, 1 - (step + 0.5) / bar_steps);
    svg += image({right() + 10, area_.top}, {14, area_.height}, bar, 1);
    for (const auto& [value, label] : upright_ticks(own.scale, area_.height)) {
      const double y = bottom() - area_.height * ruler(value);
      svg += segment({right() + 24, y}, {right() + 28, y}, axis_colour);
      svg += text(right() + colour_bar_width, y + 4, "start", label);
    }
    return svg;
  }

  std::string dots(const Layer& layer) const {
    std::string bars;
    std::string path;
    for (std::size_t at = 0; at < layer.x.size(); ++at) {
      if (!std::isfinite(layer.x[at]) || !std::isfinite(layer.y[at])) continue;
      const double x = column(layer.x[at]);
      const double y = row(layer.y[at]);
      path += formatted("M{:.1f} {:.1f}h0", x, y);
      if (!layer.lower.empty() && layer.lower[at] < layer.upper[at])
        bars += formatted("M{:.1f} {:.1f}V{:.1f}", x, row(layer.lower[at]), row(layer.upper[at]));
      if (!layer.x_error.empty() && layer.x_error[at] > 0) {
        bars += formatted("M{:.1f} {:.1f}H{:.1f}", column(layer.x[at] - layer.x_error[at]), y,
                          column(layer.x[at] + layer.x_error[at]));
      }
    }
    const double crowding = static_cast<double>(dots_) / area_.width;
    if (!bars.empty()) {
      bars = formatted("<path class=\"error-bars\" d=\"{}\" stroke=\"{}\" stroke-opacity=\"{}\"/>\n", bars,
                       layer.colour, crowding > 0.2 ? 0.35 : 0.8);
    }
    const double size = crowding > 1.5 ? 2 : crowding > 0.3 ? 3.5 : 5;
    return bars + formatted("<path d=\"{}\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\"/>\n", path,
                            layer.colour, size);
  }

  // Without the points that are within half a pixel of the one before.
  std::string points(const Layer& layer, const Numbers& y, std::size_t first, std::size_t last) const {
    std::string list;
    Point before{INFINITY, INFINITY};
    for (std::size_t at = first;; first < last ? ++at : --at) {
      const Point point{column(layer.x[at]), row(y[at])};
      if (at == last || std::hypot(point.x - before.x, point.y - before.y) > 0.5) {
        list += formatted("{:.1f},{:.1f} ", point.x, point.y);
        before = point;
      }
      if (at == last) return list;
    }
  }

  std::string draw(const Layer& layer) const {
    if (layer.style == Style::dots || (layer.style == Style::line && layer.x.size() == 1)) return dots(layer);
    const bool is_band = layer.style == Style::band;
    const auto is_finite = [&](std::size_t at) {
      return at < layer.x.size() && std::isfinite(layer.x[at]) &&
             (is_band ? std::isfinite(layer.lower[at]) && std::isfinite(layer.upper[at]) : std::isfinite(layer.y[at]));
    };
    std::string svg;
    for (std::size_t first = 0, last = 0; first < layer.x.size(); first = ++last) {
      if (!is_finite(first)) continue;
      while (is_finite(last + 1)) ++last;
      svg += is_band
                 ? formatted("<polygon fill=\"{}\" fill-opacity=\"{}\" points=\"{}{}\"/>\n", layer.colour, band_opacity,
                             points(layer, layer.lower, first, last), points(layer, layer.upper, last, first))
                 : formatted("<polyline fill=\"none\" stroke=\"{}\"{} stroke-linejoin=\"round\" points=\"{}\"/>\n",
                             layer.colour, stroke_of(layer.style), points(layer, layer.y, first, last));
    }
    return svg;
  }

  std::string draw(const Marker& marker) const {
    const double x = column(marker.x);
    if (!(x >= area_.left && x <= right())) return "";
    const bool is_right = 2 * x > area_.left + right();
    return segment({x, area_.top}, {x, bottom()}, neutral, " stroke-dasharray=\"4 4\"") +
           (marker.label.empty()
                ? ""
                : text(x + (is_right ? -6 : 6), area_.top + 14, is_right ? "end" : "start", marker.label));
  }

  std::string legend() const {
    std::string svg;
    for (const auto& [layer, name, place] : legend_of(panel_)) {
      const Point key{area_.left + place.x, area_.top + place.y};
      const bool is_dot = layer->style == Style::dots;
      svg +=
          segment({key.x + (is_dot ? 16 : 0), key.y}, {key.x + (is_dot ? 16 : 22), key.y}, layer->colour,
                  is_dot                        ? R"( stroke-width="6" stroke-linecap="round")"
                  : layer->style == Style::band ? formatted(R"( stroke-width="10" stroke-opacity="{}")", band_opacity)
                                                : stroke_of(layer->style));
      svg += text(key.x + legend_key_width, key.y + 4, "start", name);
    }
    return svg;
  }

  const Panel& panel_;
  const Frame& area_;
  double page_width_;
  Ruler x_;
  Ruler y_;
  std::size_t dots_ = 0;
};

}  // namespace

std::string to_svg(const Figure& figure) {
  std::string elements;
  for (const Heading& heading : figure.headings)
    elements +=
        text(heading.left, heading.baseline, "start", heading.text, formatted(" font-size=\"{}\"", heading_size));
  for (const Panel& panel : figure.panels) elements += Painter(panel, figure.width).paint();
  return document(static_cast<int>(figure.width), static_cast<int>(figure.height), elements);
}

}  // namespace kernfit::plot
