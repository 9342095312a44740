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
  // One that `unit_ratio` knows, another that the file names, or empty.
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

// The length of one unit in another, or 1 unless both are known.
inline double unit_ratio(const std::string& unit, const std::string& other) {
  static const std::map<std::string, double> nanometres{{"nm", 1},   {"um", 1e3},      {"mm", 1e6},
                                                        {"cm", 1e7}, {"inch", 2.54e7}, {"m", 1e9}};
  return nanometres.contains(unit) && nanometres.contains(other) ? nanometres.at(unit) / nanometres.at(other) : 1;
}

}  // namespace kernfit
