// The tags that give a TIFF page its scale and its place on the Earth.
#pragma once

#include "io/image/geometry.hpp"
#include "io/image/samples.hpp"
#include "io/image/tiff_description.hpp"
#include "io/image/tiff_file.hpp"

namespace kernfit::io {

// Of the current page. Its spacing is in depth, down the page and along a row.
Geometry read_geometry_tags(const TiffFile& tiff, const TiffDescription& description);

// The value that GDAL puts where there is no sample, or NaN.
double read_no_data_tag(const TiffFile& tiff);

// GDAL's scale and offset for each band of the current page. Empty if it gives none.
std::vector<Calibration> read_scale_tag(const TiffFile& tiff, std::int64_t bands);

// For a page of an array with `rank` axes.
void write_geometry_tags(TiffFile& tiff, const Geometry& geometry, std::size_t rank);

}  // namespace kernfit::io
