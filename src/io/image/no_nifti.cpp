// Stands in for NIfTI in a build without nifti_clib.
#include "io/foreign_formats.hpp"
#include "io/image/formats.hpp"

namespace kernfit::io {

void require_nifti(const std::string& source) {
  refuse_for_lack_of("nifti_clib", "libnifti2-dev", source, "NIfTI files");
}

StoredImage parse_nifti(const MappedFile&, const std::string& source) { return require_nifti(source), StoredImage(); }

void write_nifti(const ConstView&, const Geometry&, bool, AtomicFile&) { require_nifti("the maps"); }

}  // namespace kernfit::io
