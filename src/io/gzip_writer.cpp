#include "io/gzip_writer.hpp"

#include <zlib.h>

#include <memory>
#include <vector>

namespace kernfit::io {

void write_gzipped(std::initializer_list<std::string_view> parts, AtomicFile& file) {
  constexpr int gzip_window = MAX_WBITS + 16;
  z_stream stream{};
  // Measured numbers hardly pack, so only the runs of masked pixels are worth looking for.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ended(&stream, deflateEnd);
  std::vector<char> packed(std::size_t{1} << 20);
  const auto pack = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = bytes.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_out = packed.size();
      deflate(&stream, flush);
      file.write({packed.data(), packed.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  for (const std::string_view part : parts) {
    // zlib counts in 32 bits.
    for (std::size_t at = 0; at < part.size(); at += packed.size()) pack(part.substr(at, packed.size()), Z_NO_FLUSH);
  }
  pack({}, Z_FINISH);
}

}  // namespace kernfit::io
