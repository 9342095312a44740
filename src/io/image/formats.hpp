// NIfTI and TIFF. Arrays have the order of indices that nibabel and tifffile give.
#pragma once

#include <string_view>

#include "core/atomic_file.hpp"
#include "io/image/geometry.hpp"
#include "io/mapping.hpp"

namespace kernfit::io {

struct StoredImage {
  // Its view lists its strides.
  Image image;
  Geometry geometry;
  // The one that a curve would run along.
  std::size_t sample_axis = 0;
};

// The result may keep `file`, and view it.
StoredImage parse_nifti(const MappedFile& file, const std::string& source);
StoredImage parse_tiff(std::string_view bytes, const std::string& source);

// The array is dense, on the host and not empty. The caller commits the file.
void write_nifti(const ConstView& array, const Geometry& geometry, bool is_gzipped, AtomicFile& file);
void write_tiff(const ConstView& array, const Geometry& geometry, AtomicFile& file);

// These throw InputError, naming `source` and the package to install, in a build without the library.
void require_nifti(const std::string& source);
void require_tiff(const std::string& source);

}  // namespace kernfit::io
