#pragma once

#include <fmt/core.h>
#include <zlib.h>

#include <string>
#include <string_view>

namespace kernfit {

// CRC-32, for noticing damage.
class Checksum {
 public:
  static constexpr std::size_t text_length = 8;

  Checksum& add(std::string_view bytes) {
    if (!bytes.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }
  std::string text() const { return fmt::format("{:08x}", crc_); }

 private:
  uLong crc_ = 0;
};

}  // namespace kernfit
