#pragma once

#include <zlib.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace kernfit {

// The CRC-32 of `parts` joined, as eight hexadecimal digits.
inline std::string checksum(std::initializer_list<std::string_view> parts) {
  uLong crc = 0;
  for (const std::string_view part : parts) {
    if (!part.empty()) crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  std::string digits(8, '0');
  for (std::size_t place = digits.size(); place-- > 0; crc >>= 4) digits[place] = "0123456789abcdef"[crc & 15];
  return digits;
}

}  // namespace kernfit
