// One page of a TIFF file, in strips or tiles.
#pragma once

#include "io/image/tiff_file.hpp"
#include "kernfit/array.hpp"

namespace kernfit::io {

struct TiffPage {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  // The samples of a pixel, such as its colours.
  std::int64_t bands = 1;
  // As stored. The type is the least that holds them.
  int bits = 0;
  DType type = DType::uint8;
  // Whether each band is stored whole, and not beside the others of its pixel.
  bool is_planar = false;

  // Of the current page. Throws InputError, starting with `place`, if its samples are no plain numbers.
  static TiffPage of(const TiffFile& tiff, const std::string& place);
  bool operator==(const TiffPage&) const = default;

  // As `read` lays it out.
  Shape shape() const;
  // "64×48 uint16", for a message.
  std::string text() const;
  void read(const TiffFile& tiff, const std::string& source, char* to) const;
};

}  // namespace kernfit::io
