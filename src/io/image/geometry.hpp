// What an image file says of its pixels' size and place.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "kernfit/image.hpp"

namespace kernfit {

struct Geometry {
  // The step along each axis of the array, or 0 where it is not known.
  std::vector<double> spacing;
  // "m", "mm", "um", another that ImageJ names, or empty.
  std::string unit;

  // The fields of a NIfTI header. The version is 0 for any other file.
  int nifti_version = 0;
  int qform_code = 0;
  int sform_code = 0;
  // The quaternion's b, c and d, the offset's x, y and z, and qfac.
  std::array<double, 7> quaternion{0, 0, 0, 0, 0, 0, 1};
  // From a voxel's indices to its place. Three rows of four.
  std::array<double, 12> qform{};
  std::array<double, 12> sform{};

  // The tags of a TIFF page that place its pixels, by number: the resolution, the orientation and GeoTIFF's.
  std::map<int, std::vector<double>> tiff_tags;
  std::string geotiff_text;

  double step(std::size_t axis) const { return axis < spacing.size() ? spacing[axis] : 0; }
};

}  // namespace kernfit
