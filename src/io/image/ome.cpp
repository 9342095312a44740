#include "io/image/ome.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/image/samples.hpp"
#include "io/image/xml_element.hpp"

namespace kernfit::io {
namespace {

// The image's number, and then an index along each of its three axes.
using OmePlane = std::array<std::int64_t, 4>;

// Of an order such as XYZCT, which has the fastest first.
std::string slowest_first(const XmlElement& pixels) {
  const std::string_view order = pixels.attribute("DimensionOrder");
  return order.size() == 5 ? std::string{order[4], order[3], order[2]} : "";
}

// Adds the planes that one TiffData lists, by their page's number. There may be one more than `count`.
void add_planes(const XmlElement& run, const XmlElement& pixels, std::int64_t image, std::size_t count,
                std::multimap<std::int64_t, OmePlane>& planes) {
  const std::string axes = slowest_first(pixels);
  OmePlane plane{image};
  OmePlane sizes{image + 1};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    plane[axis + 1] = run.whole(formatted("First{}", axes[axis]), 0);
    sizes[axis + 1] = pixels.whole(formatted("Size{}", axes[axis]), 1);
  }
  const std::int64_t first = run.whole("IFD", 0);
  const std::int64_t length =
      run.whole("PlaneCount", run.attribute("IFD").empty() ? static_cast<std::int64_t>(count) : 1);
  for (std::int64_t at = 0; at < length && plane[0] == image && planes.size() <= count; ++at) {
    planes.emplace(first + at, plane);
    for (std::size_t axis = 3; ++plane[axis] >= sizes[axis] && axis > 0; --axis) plane[axis] = 0;
  }
}

// What each page of this file holds. A data set may have other files, which have other UUIDs.
std::multimap<std::int64_t, OmePlane> planes_of(const XmlElement& root, const std::vector<XmlElement>& images,
                                                std::size_t count) {
  const std::string_view own = root.attribute("UUID");
  std::multimap<std::int64_t, OmePlane> planes;
  for (std::int64_t image = 0; image < std::ssize(images); ++image) {
    for (const XmlElement& run : images[image].find_all("TiffData")) {
      const std::vector<XmlElement> files = run.find_all("UUID");
      if (own.empty() || files.empty() || files[0].content() == own)
        add_planes(run, images[image], image, count, planes);
    }
  }
  return planes;
}

// Unless the planes are a whole grid with a page for each, it changes nothing.
void lay_out_planes(const std::multimap<std::int64_t, OmePlane>& planes, std::size_t count, TiffDescription& found) {
  std::map<OmePlane, std::size_t> pages;
  std::array<std::set<std::int64_t>, 4> indices;
  for (const auto& [number, plane] : planes) {
    if (planes.count(number) > 1 || !pages.emplace(plane, pages.size()).second) return;
    for (std::size_t axis = 0; axis < plane.size(); ++axis) indices[axis].insert(plane[axis]);
  }
  Shape shape;
  for (const auto& along : indices) shape.push_back(std::ssize(along));
  if (pages.size() != count || bytes_of(DType::uint8, shape) != count) return;
  found.pages = shape;
  found.axes.insert(0, 1, 'R');
  for (const auto& [plane, page] : pages) found.order.push_back(page);
}

}  // namespace

TiffDescription parse_ome(std::string_view text, std::size_t count) {
  const std::vector<XmlElement> roots = XmlElement{text}.find_all("OME");
  const std::vector<XmlElement> images = XmlElement{text}.find_all("Pixels");
  if (roots.empty() || images.empty()) return {};
  const XmlElement& pixels = images[0];
  const auto unit_of = [&](char axis) {
    const std::string_view unit = pixels.attribute(formatted("PhysicalSize{}Unit", axis));
    return unit.empty() ? "um" : unit_named(unit);
  };
  const auto step = [&](char axis) {
    return number_or(pixels.attribute(formatted("PhysicalSize{}", axis)), 0) * unit_ratio(unit_of(axis), unit_of('X'));
  };
  TiffDescription found{.axes = slowest_first(pixels), .spacing = {step('Z'), step('Y'), step('X')}};
  if (found.spacing[2] > 0) found.unit = unit_of('X');
  for (const char axis : found.axes) found.pages.push_back(pixels.whole(formatted("Size{}", axis), 1));
  if (!found.axes.empty()) lay_out_planes(planes_of(roots[0], images, count), count, found);
  return found;
}

}  // namespace kernfit::io
