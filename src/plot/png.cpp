#include "plot/png.hpp"

#include <png.h>

#include <new>

#include "core/format.hpp"

namespace kernfit::plot {
namespace {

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
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(pixels.size() / width),
                  .format = PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) throw std::bad_alloc();
  file.resize(size);
  return "data:image/png;base64," + base64(file);
}

std::string image(Point corner, Point size, const std::vector<Colour>& pixels, std::size_t width) {
  return formatted(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" image-rendering="optimizeSpeed" style="image-rendering:pixelated" href="{}"/>)"
      "\n",
      corner.x, corner.y, size.x, size.y, png_url(pixels, width));
}

}  // namespace kernfit::plot
