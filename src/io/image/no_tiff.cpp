// Stands in for TIFF in a build without libtiff.
#include "io/foreign_formats.hpp"
#include "io/image/formats.hpp"

namespace kernfit::io {

void require_tiff(const std::string& source) { refuse_for_lack_of("libtiff 4.5", "libtiff-dev", source, "TIFF files"); }

StoredImage parse_tiff(std::string_view, const std::string& source) { return require_tiff(source), StoredImage(); }

void write_tiff(const ConstView&, const Geometry&, AtomicFile&) { require_tiff("the maps"); }

}  // namespace kernfit::io
