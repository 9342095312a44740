#include "io/image/tiff_description.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/image/ome.hpp"
#include "io/image/samples.hpp"

namespace kernfit::io {
namespace {

std::int64_t extent_of(std::string_view text) { return std::llround(std::clamp(number_or(text, 1), 1.0, 1e9)); }

TiffDescription of_imagej(std::string_view text) {
  const auto value = [&](const char* key) { return trim(between(text, formatted("\n{}=", key), '\n')); };
  TiffDescription found{.pages = {extent_of(value("frames")), extent_of(value("slices")), extent_of(value("channels"))},
                        .axes = "TZC",
                        .spacing = {std::abs(number_or(value("spacing"), 0)), 0, 0},
                        .unit = unit_named(value("unit")),
                        .is_binding = !value("images").empty()};
  found.spacing[0] *= unit_ratio(unit_named(value("zunit")), found.unit);
  found.down_unit = unit_ratio(unit_named(value("yunit")), found.unit);
  const std::int64_t images = extent_of(value("images"));
  if (found.is_binding && std::cmp_not_equal(bytes_of(DType::uint8, found.pages), images)) found.pages = {1, images, 1};
  // Its function 0 is a straight line, through which it also stores signed 16-bit samples.
  if (value("cf") == "0" && number_or(value("c1"), 0) != 0) {
    found.intercept = number_or(value("c0"), 0);
    found.slope = number_or(value("c1"), 1);
  }
  found.has_curved_calibration = !value("cf").empty() && value("cf") != "0";
  return found;
}

TiffDescription of_tifffile(std::string_view text, const Shape& page) {
  TiffDescription found{.axes = std::string(between(text, R"("axes": ")", '"'))};
  for (const std::string& extent : split(between(text, R"("shape": [)", ']'), ','))
    found.pages.push_back(extent_of(extent));
  if (found.axes.size() != found.pages.size()) found.axes.clear();
  if (found.pages.size() < page.size() || !std::equal(page.rbegin(), page.rend(), found.pages.rbegin())) return {};
  found.pages.resize(found.pages.size() - page.size());
  found.is_binding = true;
  return found;
}

}  // namespace

std::string_view between(std::string_view text, std::string_view before, char after) {
  const std::size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return text.substr(0, text.find(after));
}

double number_or(std::string_view text, double absent) { return text_number(trim(text)).value_or(absent); }

std::string unit_named(std::string_view name) {
  constexpr std::array<std::string_view, 7> microns{"micron",   "microns", "\u00B5m", "\u03BCm",
                                                    "\\u00B5m", "&#181;m", "&#xB5;m"};
  return std::ranges::count(microns, name) > 0 ? "um" : valid_utf8(name);
}

TiffDescription TiffDescription::parse(std::string_view text, const Shape& page, std::size_t count) {
  if (text.starts_with("ImageJ=")) return of_imagej(text);
  return text.starts_with('{') ? of_tifffile(text, page) : parse_ome(text, count);
}

std::string describe_for_tiff(const ConstView& array, const Geometry& geometry) {
  const Shape& shape = array.shape;
  const std::size_t depth_axis = shape.size() == 4 && geometry.step(0) == 0 && geometry.step(1) > 0 ? 1 : 0;
  const bool has_depth = shape.size() > 2 && geometry.step(depth_axis) > 0;
  // ImageJ has pixels only in the last two axes, where a NIfTI file of four has none.
  const std::size_t most_axes = geometry.nifti_version > 0 ? 3 : 4;
  if ((geometry.unit.empty() && !has_depth) || shape.size() < 2 || shape.size() > most_axes)
    return formatted(R"({{"shape": [{}]}})", joined(shape, ", "));
  std::string text = "ImageJ=1.11a\n";
  if (shape.size() > 2) text += formatted("slices={}\n", shape[depth_axis]);
  // Its pages always run through frames, then slices, then channels.
  if (shape.size() == 4)
    text += formatted("{}={}\nhyperstack=true\n", depth_axis == 0 ? "channels" : "frames", shape[1 - depth_axis]);
  if (has_depth) text += formatted("spacing={}\n", number_text(geometry.step(depth_axis)));
  return geometry.unit.empty() ? text : text + formatted("unit={}\n", geometry.unit);
}

}  // namespace kernfit::io
