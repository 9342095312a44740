#include "io/input_bytes.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <vector>

#include "core/format.hpp"
#include "io/encoding.hpp"
#include "io/huge_pages.hpp"
#include "io/limits.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
// Small enough to stay in the cache on its way to the string.
constexpr std::size_t chunk_size = std::size_t{1} << 16;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void fail_to_read(const std::string& name, int cause) {
  throw InputError(formatted("cannot read {}: {}.", name, std::generic_category().message(cause)));
}

void check_size(std::size_t bytes, std::size_t most, const std::string& name) {
  const auto memory = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (bytes > most) throw InputError(formatted("{} is larger than the {} bytes that it may have.", name, most));
  if (bytes > memory / 2) {
    throw InputError(formatted("{} would take more than half of this machine's {:.1f} GB of memory. Use a part of it.",
                               name, static_cast<double>(memory) / 1e9));
  }
}

std::string read_all(std::FILE* file, const std::string& name, std::size_t most) {
  std::string bytes;
  struct stat status{};
  if (::fstat(::fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(status.st_size, most, name);
    reserve_in_huge_pages(bytes, status.st_size);
  }
  std::vector<char> chunk(chunk_size);
  for (std::size_t count = chunk_size; count == chunk_size;) {
    count = std::fread(chunk.data(), 1, chunk_size, file);
    if (std::ferror(file) != 0) fail_to_read(name, errno);
    if (bytes.size() + count > bytes.capacity()) check_size(bytes.size() + count, most, name);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

std::string gunzip(std::string_view packed, const std::string& name, std::size_t most) {
  const std::size_t likely_bytes = std::max(always_unpacked_bytes, most_unpacking_ratio * packed.size());
  constexpr int gzip_window = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, inflateEnd);

  std::string bytes;
  std::vector<char> chunk(chunk_size);
  while (true) {
    const std::size_t offered = std::min(packed.size(), chunk_size);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk_size;
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    const std::size_t size = bytes.size() + chunk_size - stream.avail_out;
    if (size > likely_bytes) {
      throw InputError(formatted("{} unpacks to more than {} times its size. If that is right, unpack it with gunzip.",
                                 name, most_unpacking_ratio));
    }
    if (size > bytes.capacity()) check_size(size, most, name);
    bytes.append(chunk.data(), size - bytes.size());
    if (status == Z_STREAM_END) {
      // Archivers pad with zeros. Anything else must be another member.
      if (packed.find_first_not_of('\0') == std::string_view::npos) return bytes;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      throw InputError(formatted("{}: the gzip data is {}. Copy or download the file again.", name,
                                 status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
  }
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path, std::size_t most) {
  const bool piped = path == "-";
  const std::string name = piped ? source_name(path) : valid_utf8(path.string());
  const std::unique_ptr<std::FILE, CloseFile> file(piped ? nullptr : std::fopen(path.c_str(), "rb"));
  if (!piped && !file) fail_to_read(name, errno);
  std::string bytes = read_all(piped ? stdin : file.get(), name, most);
  if (bytes.starts_with(gzip_magic)) return gunzip(bytes, source_name(path), most);
  return bytes;
}

std::string source_name(const std::filesystem::path& path) {
  if (path == "-") return "standard input";
  std::error_code ignored;
  // The last part of a pipe's path, such as /dev/fd/63, says nothing.
  return valid_utf8(std::filesystem::is_regular_file(path, ignored) ? path.filename().string() : path.string());
}

}  // namespace kernfit::io
