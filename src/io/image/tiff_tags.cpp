#include "io/image/tiff_tags.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/image/xml_element.hpp"

namespace kernfit::io {
namespace {

struct GeoTag {
  std::uint32_t number;
  TIFFDataType type;
  const char* name;
};
constexpr std::array geo_tags{
    GeoTag{33550, TIFF_DOUBLE, "ModelPixelScale"},     GeoTag{33922, TIFF_DOUBLE, "ModelTiepoint"},
    GeoTag{34264, TIFF_DOUBLE, "ModelTransformation"}, GeoTag{34735, TIFF_SHORT, "GeoKeyDirectory"},
    GeoTag{34736, TIFF_DOUBLE, "GeoDoubleParams"},     GeoTag{34737, TIFF_ASCII, "GeoAsciiParams"}};

// libtiff does not know these tags, so it lists them with a 32-bit count. If another library in the process has taught
// it them, they come in that library's form.
template <class T>
std::span<const T> values_of(const TiffFile& tiff, const GeoTag& tag) {
  const TIFFField* const field = TIFFFindField(tiff.get(), tag.number, tag.type);
  if (field == nullptr) return {};
  const T* values = nullptr;
  const auto counted = [&](auto count) {
    TIFFGetField(tiff.get(), tag.number, &count, &values);
    return std::span(values, values == nullptr ? 0 : count);
  };
  if (TIFFFieldPassCount(field) != 0)
    return TIFFFieldReadCount(field) == TIFF_VARIABLE2 ? counted(std::uint32_t{}) : counted(std::uint16_t{});
  if constexpr (std::is_same_v<T, char>) return std::string_view(tiff.tag<const char*>(tag.number, ""));
  return {};
}

std::string text_of(const TiffFile& tiff, const GeoTag& tag) {
  const std::span<const char> text = values_of<char>(tiff, tag);
  return {text.begin(), std::ranges::find(text, '\0')};
}

void read_geotiff(const TiffFile& tiff, Geometry& geometry) {
  for (const GeoTag& tag : geo_tags) {
    const auto keep = [&](auto values) {
      if (!values.empty() && std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
        geometry.tiff_tags[static_cast<int>(tag.number)] = {values.begin(), values.end()};
    };
    if (tag.type == TIFF_DOUBLE) keep(values_of<double>(tiff, tag));
    if (tag.type == TIFF_SHORT) keep(values_of<std::uint16_t>(tiff, tag));
    if (tag.type == TIFF_ASCII) geometry.geotiff_text = valid_utf8(text_of(tiff, tag));
  }
}

void write_geotiff(TiffFile& tiff, const Geometry& geometry) {
  for (const GeoTag& tag : geo_tags) {
    const bool is_text = tag.type == TIFF_ASCII;
    const auto found = geometry.tiff_tags.find(static_cast<int>(tag.number));
    if (is_text ? geometry.geotiff_text.empty() : found == geometry.tiff_tags.end()) continue;
    const TIFFFieldInfo field{tag.number,   TIFF_VARIABLE, TIFF_VARIABLE, tag.type,
                              FIELD_CUSTOM, true,          !is_text,      const_cast<char*>(tag.name)};
    tiff.check(TIFFMergeFieldInfo(tiff.get(), &field, 1) == 0);
    if (is_text) {
      tiff.set(tag.number, geometry.geotiff_text.c_str());
      continue;
    }
    const std::vector<double>& values = found->second;
    const int count = static_cast<int>(std::min<std::size_t>(values.size(), UINT16_MAX));
    if (tag.type == TIFF_DOUBLE) tiff.set(tag.number, count, values.data());
    if (tag.type == TIFF_SHORT)
      tiff.set(tag.number, count, std::vector<std::uint16_t>(values.begin(), values.end()).data());
  }
}

}  // namespace

Geometry read_geometry_tags(const TiffFile& tiff, const TiffDescription& description) {
  Geometry geometry{.spacing = {description.spacing.begin(), description.spacing.end()}, .unit = description.unit};
  const double across = tiff.tag<float>(TIFFTAG_XRESOLUTION);
  const double down = tiff.tag<float>(TIFFTAG_YRESOLUTION) / description.down_unit;
  const auto unit = tiff.tag<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  // OME's sizes come before the tags, which its writers leave at 1.
  if (geometry.spacing[2] <= 0 && std::isnormal(across) && std::isnormal(down)) {
    geometry.tiff_tags = {{TIFFTAG_XRESOLUTION, {across}},
                          {TIFFTAG_YRESOLUTION, {down}},
                          {TIFFTAG_RESOLUTIONUNIT, {static_cast<double>(unit)}}};
    if (geometry.unit.empty() && unit != RESUNIT_NONE) geometry.unit = unit == RESUNIT_INCH ? "inch" : "cm";
    // ImageJ takes its own unit for that of the tags, but for this one pair.
    const double length = geometry.unit == "um" && unit == RESUNIT_CENTIMETER ? unit_ratio("cm", "um") : 1;
    geometry.spacing = {geometry.spacing[0], length / down, length / across};
  }
  if (const auto turn = tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION); turn != 0)
    geometry.tiff_tags[TIFFTAG_ORIENTATION] = {static_cast<double>(turn)};
  read_geotiff(tiff, geometry);
  return geometry;
}

double read_no_data_tag(const TiffFile& tiff) {
  return text_number(trim(text_of(tiff, {TIFFTAG_GDAL_NODATA, TIFF_ASCII, "NoData"}))).value_or(NAN);
}

std::vector<Calibration> read_scale_tag(const TiffFile& tiff, std::int64_t bands) {
  const std::string text = text_of(tiff, {TIFFTAG_GDAL_METADATA, TIFF_ASCII, "Metadata"});
  std::vector<Calibration> found;
  for (const XmlElement& item : XmlElement{text}.find_all("Item")) {
    const std::string_view role = item.attribute("role");
    const std::int64_t band = item.whole("sample", bands);
    if (band >= bands || (role != "scale" && role != "offset")) continue;
    found.resize(bands);
    double& value = role == "scale" ? found[band].slope : found[band].intercept;
    value = number_or(item.content(), value);
  }
  return found;
}

void write_geometry_tags(TiffFile& tiff, const Geometry& geometry, std::size_t rank) {
  const auto stored = [&](int tag, double otherwise) {
    const auto found = geometry.tiff_tags.find(tag);
    return found == geometry.tiff_tags.end() ? otherwise : found->second.at(0);
  };
  const auto resolution = [&](std::size_t from_last) {
    return rank >= from_last && geometry.step(rank - from_last) > 0 ? 1 / geometry.step(rank - from_last) : 1;
  };
  tiff.set(TIFFTAG_XRESOLUTION, stored(TIFFTAG_XRESOLUTION, resolution(1)));
  tiff.set(TIFFTAG_YRESOLUTION, stored(TIFFTAG_YRESOLUTION, resolution(2)));
  tiff.set(TIFFTAG_RESOLUTIONUNIT, static_cast<int>(stored(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE)));
  tiff.set(TIFFTAG_ORIENTATION, static_cast<int>(stored(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)));
  write_geotiff(tiff, geometry);
}

}  // namespace kernfit::io
