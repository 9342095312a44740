#include "io/input_bytes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "core/format.hpp"
#include "core/unicode.hpp"
#include "io/limits.hpp"
#include "kernfit/error.hpp"
#include "runtime/cgroup.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& name, int cause) {
  throw InputError(formatted("cannot read {}: {}.", name, std::generic_category().message(cause)));
}

void check_size(std::size_t bytes, std::size_t most, const std::string& name) {
  if (bytes > most) throw InputError(formatted("{} is larger than the {} bytes that it may have.", name, most));
  check_fits_in_memory(bytes, name);
}

}  // namespace

void check_fits_in_memory(std::size_t bytes, const std::string& source) {
  const std::size_t memory = available_memory();
  if (bytes > memory / 2) {
    throw InputError(formatted("{} would take more than half of the {:.1f} GB of memory allowed. Use a part of it.",
                               source, static_cast<double>(memory) / 1e9));
  }
}

void check_unpacked_size(std::size_t bytes, std::size_t stored, const std::string& source, std::string_view remedy) {
  if (bytes <= std::max(always_unpacked_bytes, most_unpacking_ratio * stored)) return;
  throw InputError(formatted("{} unpacks to more than {} times its size, and to over {} MiB. If that is right, {}.",
                             source, most_unpacking_ratio, always_unpacked_bytes >> 20, remedy));
}

std::string read_bytes(const std::filesystem::path& path, std::size_t most) {
  const std::string name = path == "-" ? source_name(path) : valid_utf8(path.string());
  const int descriptor = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // What is not gzipped comes through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzdopen(descriptor, "rb"), ::gzclose);
  struct stat status{};
  if (!file || ::fstat(descriptor, &status) != 0) fail_to_read(name, errno);
  const std::size_t stored = status.st_size;
  check_size(stored, most, name);
  std::string bytes;
  reserve_in_huge_pages(bytes, stored);
  // Small enough to stay in the cache on its way to the string.
  std::vector<char> chunk(std::size_t{1} << 16);
  for (int count = 0; (count = ::gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    const std::size_t size = bytes.size() + count;
    if (stored > 0) check_unpacked_size(size, stored, name, "unpack it with gunzip");
    if (size > bytes.capacity()) check_size(size, most, name);
    bytes.append(chunk.data(), count);
  }
  int error = Z_OK;
  ::gzerror(file.get(), &error);
  if (error == Z_OK) return bytes;
  if (error == Z_ERRNO) fail_to_read(name, errno);
  throw InputError(formatted("{}: the gzip data is {}. Copy or download the file again.", name,
                             error == Z_BUF_ERROR ? "cut short" : "damaged"));
}

std::string source_name(const std::filesystem::path& path) {
  if (path == "-") return "standard input";
  std::error_code ignored;
  // The last part of a pipe's path, such as /dev/fd/63, says nothing.
  return valid_utf8(std::filesystem::is_regular_file(path, ignored) ? path.filename().string() : path.string());
}

}  // namespace kernfit::io
