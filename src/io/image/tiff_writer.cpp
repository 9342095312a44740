// An array as a TIFF file, with a page for each index of all but its last two axes.
#include <algorithm>

#include "core/dtype.hpp"
#include "io/image/formats.hpp"
#include "io/image/samples.hpp"
#include "io/image/tiff_tags.hpp"

namespace kernfit::io {

void write_tiff(const ConstView& array, const Geometry& geometry, AtomicFile& file) {
  ConstView shown = array;
  Shape& shape = shown.shape;
  // A single slice of a scan is one page, and not many of one column.
  while (geometry.nifti_version > 0 && shape.size() > 2 && shape.back() == 1) shape.pop_back();
  const std::int64_t columns = shape.empty() ? 1 : shape.back();
  const std::int64_t rows = shape.size() < 2 ? 1 : shape[shape.size() - 2];
  const std::size_t page_bytes = bytes_of(array.type, {rows, columns});
  const std::size_t pages = bytes_of(array.type, shape) / page_bytes;
  const int format = is_float(array.type)      ? SAMPLEFORMAT_IEEEFP
                     : is_unsigned(array.type) ? SAMPLEFORMAT_UINT
                                               : SAMPLEFORMAT_INT;
  // Offsets have 32 bits. This leaves room for the tags, and for pages that grow when packed.
  TiffFile tiff(pages * (page_bytes + page_bytes / 64 + 4096) > UINT32_MAX);
  for (std::size_t page = 0; page < pages; ++page) {
    tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(columns));
    tiff.set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(rows));
    tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
    tiff.set(TIFFTAG_BITSPERSAMPLE, 8 * size_of(array.type));
    tiff.set(TIFFTAG_SAMPLESPERPIXEL, 1);
    tiff.set(TIFFTAG_SAMPLEFORMAT, format);
    tiff.set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (pages > 1) {
      // ImageJ and tifffile would take plain pages to lie in one run, but libtiff puts their tags between them.
      tiff.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
      tiff.set(TIFFTAG_ZIPQUALITY, 1);
    }
    if (page == 0) tiff.set(TIFFTAG_IMAGEDESCRIPTION, describe_for_tiff(shown, geometry).c_str());
    write_geometry_tags(tiff, geometry, shape.size());
    char* const samples = const_cast<char*>(static_cast<const char*>(array.data)) + page * page_bytes;
    tiff.check(TIFFWriteEncodedStrip(tiff.get(), 0, samples, static_cast<tmsize_t>(page_bytes)) >= 0);
    tiff.check(TIFFWriteDirectory(tiff.get()) == 1);
  }
  file.write(tiff.bytes());
}

}  // namespace kernfit::io
