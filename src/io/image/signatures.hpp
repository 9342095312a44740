// Telling an image file by its first bytes.
#pragma once

#include <string_view>

namespace kernfit::io {

inline bool is_tiff(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::string_view start = bytes.substr(0, 4);
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

// Its header opens with its own size, in either byte order. The header of a pair of files counts too.
inline bool is_nifti(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::string_view start = bytes.substr(0, 4);
  return start == "\x5C\1\0\0"sv || start == "\0\0\1\x5C"sv || start == "\x1C\2\0\0"sv || start == "\0\0\2\x1C"sv;
}

}  // namespace kernfit::io
