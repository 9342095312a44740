// A panel for each map of an image, with its colour bar.
#include <algorithm>
#include <cmath>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "fit/many/maps.hpp"
#include "kernfit/error.hpp"
#include "linalg/views.hpp"
#include "plot/axis.hpp"
#include "plot/png.hpp"
#include "plot/svg.hpp"

namespace kernfit {
namespace {

using plot::Colour;
using plot::image;

constexpr int side = 300;
constexpr int panel_width = side + 130;
constexpr std::size_t most_pixels_across = 600;
constexpr Colour grey{200, 200, 200};

// From dark purple through teal to yellow, always growing lighter, so that it reads the same in grey.
Colour colour_at(double fraction) {
  constexpr std::array<Colour, 5> stops{{{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const double place = std::clamp(fraction, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour{};
  for (std::size_t part = 0; part < colour.size(); ++part) {
    colour.at(part) = static_cast<unsigned char>(
        std::lerp(stops.at(below).at(part), stops.at(below + 1).at(part), place - static_cast<double>(below)));
  }
  return colour;
}

// Every so many pixels of a large image.
struct Thinned {
  explicit Thinned(const ConstView& map) {
    const std::size_t rows = map.shape[0];
    const std::size_t columns = map.shape[1];
    const std::size_t step = divide_up(std::max(rows, columns), most_pixels_across);
    width = divide_up(columns, step);
    for (std::size_t row = 0; row < rows; row += step) {
      for (std::size_t column = 0; column < columns; column += step)
        values.push_back(fitting::many::entry_of(map, row * columns + column));
    }
  }

  // Without the outer hundredths, as a few wild pixels would take all the colours.
  std::pair<double, double> usual_range() const {
    std::vector<double> sorted = values;
    std::erase_if(sorted, [](double value) { return !std::isfinite(value); });
    if (sorted.empty()) return {1, 0};
    std::ranges::sort(sorted);
    return {sorted[sorted.size() / 100], sorted[sorted.size() - 1 - sorted.size() / 100]};
  }

  std::size_t width = 0;
  std::vector<double> values;
};

// With a key to the statuses that occur.
std::string status_picture(const Thinned& thinned, plot::Point corner, plot::Point size) {
  constexpr std::array colours{
      Colour{214, 234, 248}, Colour{0, 114, 178},  Colour{230, 159, 0},  Colour{213, 94, 0},  Colour{204, 121, 167},
      Colour{0, 158, 115},   Colour{240, 228, 66}, Colour{0, 0, 0},      Colour{120, 70, 30}, grey,
      Colour{110, 110, 110}, Colour{136, 34, 200}, Colour{86, 180, 233}, Colour{165, 15, 21}};
  static_assert(colours.size() == static_cast<std::size_t>(CurveStatus::improper) + 1);
  std::vector<Colour> pixels(thinned.values.size());
  std::ranges::transform(thinned.values, pixels.begin(),
                         [&](double code) { return colours.at(static_cast<std::size_t>(code)); });
  std::string svg = image(corner, size, pixels, thinned.width);
  plot::Point key{corner.x + size.x + 8, corner.y};
  for (std::size_t code = 0; code < colours.size(); ++code) {
    if (std::ranges::count(pixels, colours.at(code)) == 0) continue;
    svg += image(key, {10, 10}, {colours.at(code)}, 1);
    svg += plot::text(key.x + 14, key.y + 9, "start", name_of(static_cast<CurveStatus>(code)), " font-size=\"11\"");
    key.y += 13;
  }
  return svg;
}

// With a colour bar.
std::string number_picture(const Thinned& thinned, plot::Point corner, plot::Point size) {
  constexpr int bar_steps = 128;
  const auto [least, most] = thinned.usual_range();
  const plot::ChartAxis scale(least, most, corner.y + size.y, corner.y, false);
  std::vector<Colour> pixels(thinned.values.size());
  std::ranges::transform(thinned.values, pixels.begin(), [&](double value) {
    return std::isnan(value) ? grey : colour_at((corner.y + size.y - scale.pixel(value)) / size.y);
  });
  std::vector<Colour> bar(bar_steps);
  for (int step = 0; step < bar_steps; ++step) bar[step] = colour_at(1 - (step + 0.5) / bar_steps);

  const double bar_left = corner.x + size.x + 12;
  std::string svg = image(corner, size, pixels, thinned.width) + image({bar_left, corner.y}, {14, size.y}, bar, 1);
  for (const auto& [value, label] : scale.ticks(34)) {
    svg += plot::segment({bar_left + 14, scale.pixel(value)}, {bar_left + 18, scale.pixel(value)}, "#555");
    svg += plot::text(bar_left + 21, scale.pixel(value) + 4, "start", label);
  }
  return svg;
}

}  // namespace

void write_maps_plot(const FitMaps& maps, const std::filesystem::path& path) {
  const Shape& shape = maps.cost.shape;
  if (shape.size() != 2 || linalg::element_count(shape) == 0) {
    throw OptionError(formatted("--plot draws the maps of an image, and these curves are laid out as {}.",
                                linalg::shape_text(shape)));
  }
  // Pixels are square, unless the image is a thin strip.
  const auto extent = [&](std::size_t axis) {
    return side * std::max(static_cast<double>(shape[axis]) / static_cast<double>(std::ranges::max(shape)), 0.3);
  };
  const plot::Point size{extent(1), extent(0)};
  const int panel_height = static_cast<int>(size.y) + 56;

  std::vector<Array> copies;
  auto named = fitting::many::named_maps(maps, copies);
  // The iterations say nothing of the scene, and nor does a shared value. Of a posterior, its median and spread will
  // do.
  std::erase_if(named, [&](const auto& own) {
    const std::size_t gap = own.first.find('_');
    if (gap == std::string::npos) return own.first == "iterations";
    const std::string name = own.first.substr(gap + 1);
    return std::ranges::count(std::array{"value", "stderr", "q50", "sd"}, own.first.substr(0, gap)) == 0 ||
           std::ranges::count(maps.shared, name, &FittedParameter::name) +
                   std::ranges::count(maps.shared_posterior, name, &PosteriorValue::name) >
               0;
  });
  std::string elements;
  for (int at = 0; at < std::ssize(named); ++at) {
    const int row = at / 2;
    const plot::Point corner{20.0 + at % 2 * panel_width, 40.0 + row * panel_height};
    const auto& [name, map] = named[at];
    elements += plot::text(corner.x, corner.y - 10, "start", name, " font-size=\"15\"");
    elements += (map.type == DType::uint8 ? status_picture : number_picture)(Thinned(map), corner, size);
  }
  write_file(path,
             plot::document(2 * panel_width + 10, static_cast<int>(named.size() / 2) * panel_height + 10, elements));
}

}  // namespace kernfit
