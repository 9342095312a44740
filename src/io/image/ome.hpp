// The XML that an OME-TIFF file keeps in its first page's description.
#pragma once

#include "io/image/tiff_description.hpp"

namespace kernfit::io {

// For a file of `count` pages. It says nothing if the text is not OME's.
TiffDescription parse_ome(std::string_view text, std::size_t count);

}  // namespace kernfit::io
