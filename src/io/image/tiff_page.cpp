#include "io/image/tiff_page.hpp"

#include <algorithm>
#include <cstring>

#include "core/dtype.hpp"
#include "core/require.hpp"
#include "io/image/samples.hpp"
#include "io/input_bytes.hpp"

namespace kernfit::io {
namespace {

DType sample_type(int bits, int format, const std::string& place) {
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  const bool is_whole_bytes = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  if (is_unsigned && bits >= 1 && bits <= 16) return bits <= 8 ? DType::uint8 : DType::uint16;
  if (is_whole_bytes && (is_unsigned || format == SAMPLEFORMAT_INT))
    return static_cast<DType>(std::countr_zero(static_cast<unsigned>(bits / 8)) + (is_unsigned ? 4 : 0));
  if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64)) return bits == 32 ? DType::float32 : DType::float64;
  const char* const kind = format == SAMPLEFORMAT_IEEEFP ? "floats"
                           : format > SAMPLEFORMAT_VOID  ? "complex numbers"
                                                         : "integers";
  throw InputError(formatted("{} holds {}-bit {}. Save it as 32-bit floats.", place, bits, kind));
}

// Samples such as a mask's single bits or a camera's 12 follow each other with the highest bit first.
void unpack_bits(const char* from, int bits, std::int64_t count, char* to) {
  std::uint32_t held = 0;
  int held_bits = 0;
  for (std::int64_t at = 0; at < count; ++at) {
    for (; held_bits < bits; held_bits += 8) held = held << 8U | static_cast<unsigned char>(*from++);
    held_bits -= bits;
    const std::uint32_t value = held >> held_bits & ((1U << bits) - 1);
    bits <= 8 ? write_element<std::uint8_t>(to, at, value) : write_element<std::uint16_t>(to, at, value);
  }
}

}  // namespace

TiffPage TiffPage::of(const TiffFile& tiff, const std::string& place) {
  TiffPage page{.rows = tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                .columns = tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                .bands = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1),
                .bits = tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)};
  page.type = sample_type(page.bits, tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), place);
  page.is_planar = page.bands > 1 && tiff.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  require<InputError>(page.rows > 0 && page.columns > 0 && page.bands > 0, "{} has no pixels.", place);
  require<InputError>(tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_YCBCR,
                      "{} holds a photograph's colours (YCbCr). Save it in shades of grey.", place);
  require<InputError>(tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) == 1,
                      "{} holds a volume in one page. Save it with a page for each slice.", place);
  const auto compression = tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  require<InputError>(TIFFIsCODECConfigured(compression) != 0,
                      "{} has TIFF's compression {}, which libtiff lacks. Save it with deflate, LZW or none.", place,
                      compression);
  return page;
}

Shape TiffPage::shape() const {
  return bands == 1 ? Shape{rows, columns} : is_planar ? Shape{bands, rows, columns} : Shape{rows, columns, bands};
}

std::string TiffPage::text() const {
  return formatted("{} {}", joined(shape(), "×"),
                   bits == 8 * size_of(type) ? std::string(name_of(type)) : formatted("{}-bit", bits));
}

void TiffPage::read(const TiffFile& tiff, const std::string& source, char* to) const {
  // A strip is a tile as wide as the page.
  const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
  const std::int64_t tile_columns = is_tiled ? tiff.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : columns;
  const std::int64_t tile_rows =
      is_tiled ? tiff.tag<std::uint32_t>(TIFFTAG_TILELENGTH)
               : std::min<std::int64_t>(tiff.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), rows);
  tiff.check(tile_columns > 0 && tile_rows > 0);
  const std::int64_t depth = is_planar ? 1 : bands;
  const std::int64_t row_bytes = (tile_columns * depth * bits + 7) / 8;
  const std::size_t tile_bytes = bytes_of(DType::uint8, {tile_rows, row_bytes});
  check_unpacked_size(tile_bytes, tiff.bytes().size(), source, "save it without compression");
  check_fits_in_memory(tile_bytes, source);
  const auto tile = std::make_unique_for_overwrite<char[]>(tile_bytes);  // NOLINT(modernize-avoid-c-arrays)

  const std::int64_t pixel_bytes = depth * size_of(type);
  std::uint32_t number = 0;
  for (std::int64_t plane = 0; plane < bands / depth; ++plane) {
    for (std::int64_t top = 0; top < rows; top += tile_rows) {
      const std::int64_t height = std::min(tile_rows, rows - top);
      for (std::int64_t left = 0; left < columns; left += tile_columns, ++number) {
        const auto decode = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        tiff.check(decode(tiff.get(), number, tile.get(), static_cast<tmsize_t>(tile_bytes)) >= height * row_bytes);
        const std::int64_t width = std::min(tile_columns, columns - left);
        for (std::int64_t row = 0; row < height; ++row) {
          char* const run = to + ((plane * rows + top + row) * columns + left) * pixel_bytes;
          if (bits % 8 == 0) std::memcpy(run, &tile[row * row_bytes], width * pixel_bytes);
          if (bits % 8 != 0) unpack_bits(&tile[row * row_bytes], bits, width * depth, run);
        }
      }
    }
  }
}

}  // namespace kernfit::io
