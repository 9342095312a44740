#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "core/temporary_name.hpp"

namespace kernfit {

// A file that appears whole or not at all: bytes go to a temporary file beside it, which `commit` renames into place.
// Where the file system allows, that file has no name until then, so that even a killed process leaves nothing.
// A symbolic link is written through. A device, a pipe, an open descriptor and "-" for standard output, are written
// directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // The room left on its disk. Unset for a pipe or a device.
  std::optional<double> free_bytes() const;
  void write(std::string_view bytes);
  // As lseek. A pipe cannot.
  std::int64_t seek(std::int64_t offset, int whence);
  // All of `commit` but the renaming, for files that must appear together.
  void flush_and_close();
  void commit();
  // Like `commit`, but returns false and leaves the path alone if something is there.
  bool commit_if_absent();

 private:
  void open_temporary(unsigned mode);
  [[noreturn]] void fail() const;

  std::filesystem::path name_;
  std::filesystem::path destination_;
  std::optional<TemporaryName> temporary_;  // Unset when writing directly.
  bool is_unnamed_ = false;
  int descriptor_ = -1;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace kernfit
