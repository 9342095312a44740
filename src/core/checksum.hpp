#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/format.hpp"

namespace kernfit {

// CRC-32, for noticing damage.
class Checksum {
 public:
  static constexpr std::size_t text_length = 8;

  Checksum& add(std::string_view bytes) {
    if (!bytes.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }
  std::uint32_t value() const { return static_cast<std::uint32_t>(crc_); }
  std::string text() const { return formatted("{:08x}", crc_); }

 private:
  uLong crc_ = 0;
};

}  // namespace kernfit
