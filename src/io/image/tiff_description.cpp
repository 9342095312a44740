#include "io/image/tiff_description.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"

namespace kernfit::io {
namespace {

// What lies between `before` and the next `after`, or nothing.
std::string_view between(std::string_view text, std::string_view before, char after) {
  const std::size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return text.substr(0, text.find(after));
}

double number_or(std::string_view text, double absent) { return text_number(trim(text)).value_or(absent); }

std::int64_t extent_of(std::string_view text) { return std::llround(std::clamp(number_or(text, 1), 1.0, 1e9)); }

std::string unit_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> microns{"micron", "microns", "\u00B5m", "\u03BCm", "\\u00B5m"};
  return std::ranges::count(microns, name) > 0 ? "um" : valid_utf8(name);
}

TiffDescription of_imagej(std::string_view text) {
  const auto value = [&](const char* key) { return trim(between(text, formatted("\n{}=", key), '\n')); };
  TiffDescription found{.pages = {extent_of(value("frames")), extent_of(value("slices")), extent_of(value("channels"))},
                        .axes = "TZC",
                        .spacing = {std::abs(number_or(value("spacing"), 0)), 0, 0},
                        .unit = unit_named(value("unit")),
                        .is_binding = !value("images").empty()};
  const std::int64_t images = extent_of(value("images"));
  if (found.pages[0] * found.pages[1] > images || found.pages[0] * found.pages[1] * found.pages[2] != images)
    found.pages = {1, images, 1};
  // Its function 0 is a straight line, through which it also stores signed 16-bit samples.
  if (value("cf") == "0" && number_or(value("c1"), 0) != 0) {
    found.intercept = number_or(value("c0"), 0);
    found.slope = number_or(value("c1"), 1);
  }
  found.has_curved_calibration = !value("cf").empty() && value("cf") != "0";
  return found;
}

TiffDescription of_ome(std::string_view text) {
  const std::string_view pixels = between(text, "<Pixels", '>');
  const auto value = [&](const std::string& key) { return between(pixels, key + "=\"", '"'); };
  const std::string_view unit = value("PhysicalSizeXUnit");
  TiffDescription found{.spacing = {number_or(value("PhysicalSizeZ"), 0), number_or(value("PhysicalSizeY"), 0),
                                    number_or(value("PhysicalSizeX"), 0)}};
  if (found.spacing[2] > 0) found.unit = unit.empty() ? "um" : unit_named(unit);
  // Such as XYZCT, the fastest first.
  const std::string_view order = value("DimensionOrder");
  if (order.size() != 5) return found;
  found.axes = {order[4], order[3], order[2]};
  for (const char axis : found.axes) found.pages.push_back(extent_of(value(formatted(" Size{}", axis))));
  return found;
}

TiffDescription of_tifffile(std::string_view text, const Shape& page) {
  TiffDescription found{.axes = std::string(between(text, R"("axes": ")", '"'))};
  for (const std::string& extent : split(between(text, R"("shape": [)", ']'), ','))
    found.pages.push_back(extent_of(extent));
  if (found.axes.size() != found.pages.size()) found.axes.clear();
  if (found.pages.size() < page.size() || !std::equal(page.rbegin(), page.rend(), found.pages.rbegin())) return {};
  found.pages.resize(found.pages.size() - page.size());
  found.axes.resize(std::min(found.axes.size(), found.pages.size()));
  found.is_binding = true;
  return found;
}

}  // namespace

TiffDescription TiffDescription::parse(std::string_view text, const Shape& page) {
  if (text.starts_with("ImageJ=")) return of_imagej(text);
  if (text.starts_with('{')) return of_tifffile(text, page);
  return text.find("OME") == std::string_view::npos ? TiffDescription() : of_ome(text);
}

std::string describe_for_tiff(const ConstView& array, const Geometry& geometry) {
  const Shape& shape = array.shape;
  const bool has_scale = !geometry.unit.empty() || (shape.size() == 3 && geometry.step(0) > 0);
  if (!has_scale || shape.size() < 2 || shape.size() > 3) return formatted(R"({{"shape": [{}]}})", joined(shape, ", "));
  std::string text = "ImageJ=1.11a\n";
  if (shape.size() == 3) text += formatted("slices={}\n", shape[0]);
  if (shape.size() == 3 && geometry.step(0) > 0) text += formatted("spacing={}\n", number_text(geometry.step(0)));
  return geometry.unit.empty() ? text : text + formatted("unit={}\n", geometry.unit);
}

}  // namespace kernfit::io
