#include "io/npz.hpp"

#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>

#include "core/atomic_file.hpp"
#include "core/dtype.hpp"
#include "core/require.hpp"
#include "io/npy.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

// What libzip writes to. A temporary file of its own would be left behind by a signal.
struct Sink {
  AtomicFile file;
  std::exception_ptr failure;

  static zip_int64_t serve(void* sink, void* data, zip_uint64_t size, zip_source_cmd_t command) try {
    AtomicFile& file = static_cast<Sink*>(sink)->file;
    const auto* const seek = static_cast<const zip_source_args_seek_t*>(data);
    if (command == ZIP_SOURCE_WRITE) file.write({static_cast<const char*>(data), size});
    if (command == ZIP_SOURCE_SEEK_WRITE) file.seek(seek->offset, seek->whence);
    if (command == ZIP_SOURCE_TELL_WRITE) return file.seek(0, SEEK_CUR);
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_WRITABLE;
    return command == ZIP_SOURCE_WRITE ? static_cast<zip_int64_t>(size) : 0;
  } catch (...) {
    static_cast<Sink*>(sink)->failure = std::current_exception();
    return -1;
  }
};

}  // namespace

void write_npz(const std::vector<std::pair<std::string, ConstView>>& arrays, const std::filesystem::path& path) {
  Sink sink{AtomicFile(path)};
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(zip_source_function_create(Sink::serve, &sink, nullptr), ZIP_TRUNCATE, nullptr),
      zip_discard);
  const auto check = [&](bool is_done) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    require<InputError>(is_done, "cannot write {}: {}.", path.string(),
                        archive ? zip_strerror(archive.get()) : "no memory");
  };
  check(archive != nullptr);
  std::deque<std::string> headers;
  for (const auto& [key, array] : arrays) {
    // A slash would make a folder of the name.
    std::string name = key + ".npy";
    std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\\'; }, '_');
    std::string& header = headers.emplace_back(npy_header(array.type, {array.shape.begin(), array.shape.end()}));
    std::size_t bytes = size_of(array.type);
    for (const std::int64_t extent : array.shape) bytes *= extent;
    const std::array<zip_buffer_fragment_t, 2> parts{
        {{reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
         {static_cast<zip_uint8_t*>(const_cast<void*>(array.data)), bytes}}};
    zip_source_t* const member = zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), member, ZIP_FL_ENC_UTF_8);
    // With zip's first date, 1 January 1980, equal maps give equal files.
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
          zip_file_set_dostime(archive.get(), index, 0, 0x21, 0) == 0);
  }
  check(zip_close(archive.get()) == 0 && archive.release() != nullptr);
  sink.file.commit();
}

}  // namespace kernfit::io
