#include "io/image/tiff_file.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "core/require.hpp"
#include "core/unicode.hpp"
#include "io/image/formats.hpp"
#include "runtime/cgroup.hpp"

namespace kernfit::io {
namespace {

// Returning 1 keeps libtiff from printing it.
int keep_message(TIFF*, void* kept, const char*, const char* pattern, va_list values) {
  std::array<char, 200> message{};
  std::vsnprintf(message.data(), message.size(), pattern, values);
  std::ranges::replace(message, '\n', ' ');
  if (kept != nullptr) *static_cast<std::string*>(kept) = valid_utf8(message.data());
  return 1;
}

}  // namespace

void require_tiff(const std::string&) {}

TiffFile::TiffFile(std::string_view bytes, const std::string& source)
    : bytes_(bytes), complaint_(source + " is a TIFF file that is damaged or cut short") {
  open("r");
}

TiffFile::TiffFile(bool is_big) : complaint_("cannot make a TIFF file") { open(is_big ? "w8" : "w"); }

void TiffFile::check(bool is_done) const { require<InputError>(is_done, "{}: {}.", complaint_, cause_); }

void TiffFile::open(const char* mode) {
  const auto read = [](thandle_t handle, void* to, tmsize_t size) {
    TiffFile& file = *static_cast<TiffFile*>(handle);
    if (file.place_ >= file.bytes_.size()) return tmsize_t{0};
    const std::size_t count = file.bytes_.copy(static_cast<char*>(to), size, file.place_);
    file.place_ += count;
    return static_cast<tmsize_t>(count);
  };
  const auto write = [](thandle_t handle, void* from, tmsize_t size) -> tmsize_t {
    TiffFile& file = *static_cast<TiffFile*>(handle);
    try {
      file.written_.resize(std::max<std::size_t>(file.written_.size(), file.place_ + size));
    } catch (const std::bad_alloc&) {
      return -1;
    }
    std::copy_n(static_cast<const char*>(from), size, &file.written_[file.place_]);
    file.bytes_ = file.written_;
    file.place_ += size;
    return size;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int whence) {
    TiffFile& file = *static_cast<TiffFile*>(handle);
    return file.place_ = offset + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file.place_ : file.bytes_.size());
  };
  const auto size = [](thandle_t handle) -> toff_t { return static_cast<TiffFile*>(handle)->bytes_.size(); };
  const auto close = [](thandle_t) { return 0; };

  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &cause_);
  // Most are about tags that it does not know.
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(available_memory() / 2));
  tiff_.reset(TIFFClientOpenExt("TIFF", mode, this, read, write, seek, close, size, nullptr, nullptr, options.get()));
  check(tiff_ != nullptr);
}

}  // namespace kernfit::io
