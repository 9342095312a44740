#include "plot/png.hpp"

#include <zlib.h>

#include "core/checksum.hpp"

namespace kernfit::plot {
namespace {

std::string big_endian(std::size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string chunk(const std::string& type, const std::string& data) {
  return big_endian(data.size()) + type + data + big_endian(Checksum().add(type).add(data).value());
}

std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
               bytes.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

std::string base64(const std::string& bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    unsigned group = 0;
    for (std::size_t part = 0; part < 3; ++part)
      group = group << 8U | (at + part < bytes.size() ? static_cast<unsigned char>(bytes[at + part]) : 0U);
    for (std::size_t part = 0; part < 4; ++part)
      text += at + part <= bytes.size() ? digits[group >> (18 - 6 * part) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string png_url(const std::vector<Colour>& pixels, std::size_t width) {
  std::string rows;
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    if (at % width == 0) rows += '\0';  // The row is not filtered.
    rows.append(pixels[at].begin(), pixels[at].end());
  }
  const std::string eight_bit_colour{8, 2, 0, 0, 0};
  return "data:image/png;base64," +
         base64("\x89PNG\r\n\x1a\n" +
                chunk("IHDR", big_endian(width) + big_endian(pixels.size() / width) + eight_bit_colour) +
                chunk("IDAT", deflated(rows)) + chunk("IEND", ""));
}

}  // namespace kernfit::plot
