// Numbers as programs write them.
#pragma once

#include <fast_float/fast_float.h>

#include <cstddef>
#include <string_view>

namespace kernfit::io {

// Reads the number that `text` starts with. Returns its length, or 0.
inline std::size_t parse_plain_number(std::string_view text, char decimal, double& value) {
  const char* first = text.data();
  if (text.starts_with('+') && !text.starts_with("+-")) ++first;
  const fast_float::parse_options format(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, text.data() + text.size(), value, format);
  // Out of range is no failure: the value is then infinite or zero.
  return result.ec == std::errc::invalid_argument ? 0 : result.ptr - text.data();
}

}  // namespace kernfit::io
