#include "core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>

#include "kernfit/error.hpp"
#include "kernfit/files.hpp"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

// Unlike fs::canonical, this follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  std::error_code error;
  for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

// The descriptor that a name such as /dev/stdout stands for. Renaming over the file behind it would lose what is there.
std::optional<int> named_descriptor(const fs::path& path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  const std::string name = path.filename();
  int descriptor = -1;
  std::from_chars(name.data(), name.data() + name.size(), descriptor);
  return descriptor;
}

std::string proc_path(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  const std::string name = path == "-" ? "to standard output" : path.string();
  const std::string cause = error == ENOENT ? "its folder does not exist" : std::generic_category().message(error);
  throw InputError("cannot write " + name + ": " + cause + ".");
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : name_(path), destination_(follow_links(path)) {
  if (path.empty()) throw InputError("cannot write a file with an empty name.");
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (const std::optional<int> open = named_descriptor(path)) {
    // What the program has already printed comes first.
    if (*open == STDOUT_FILENO) static_cast<void>(std::fflush(stdout));
    descriptor_ = ::dup(*open);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail();
    open_temporary(exists ? existing.st_mode & 0777 : 0666);
  }
  if (descriptor_ < 0) fail();
}

void AtomicFile::open_temporary(unsigned mode) {
  const fs::path folder = destination_.has_parent_path() ? destination_.parent_path() : ".";
  const TemporaryName& name = temporary_.emplace(folder);
  // Only through /proc can an unnamed file be given a name.
  if (::access("/proc/self/fd", X_OK) == 0)
    descriptor_ = ::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  is_unnamed_ = descriptor_ >= 0;
  if (!is_unnamed_) descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<double> AtomicFile::free_bytes() const {
  struct stat file{};
  struct statvfs disk{};
  if (::fstat(descriptor_, &file) != 0 || !S_ISREG(file.st_mode) || ::fstatvfs(descriptor_, &disk) != 0)
    return std::nullopt;
  // Some network file systems report no size at all.
  if (disk.f_blocks == 0) return std::nullopt;
  return static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::int64_t AtomicFile::seek(std::int64_t offset, int whence) {
  const off_t place = ::lseek(descriptor_, offset, whence);
  if (place < 0) fail();
  return place;
}

void AtomicFile::commit() {
  flush_and_close();
  if (temporary_ && ::rename(temporary_->c_str(), destination_.c_str()) != 0) fail();
  temporary_.reset();
}

bool AtomicFile::commit_if_absent() {
  flush_and_close();
  if (!temporary_) return false;
  if (::link(temporary_->c_str(), destination_.c_str()) == 0) return true;
  // Some file systems have no hard links; there the check and the rename are two steps.
  if (::access(destination_.c_str(), F_OK) == 0) return false;
  commit();
  return true;
}

void AtomicFile::flush_and_close() {
  if (descriptor_ < 0) return;
  if (temporary_ && ::fsync(descriptor_) != 0) fail();
  if (temporary_ && is_unnamed_ &&
      ::linkat(AT_FDCWD, proc_path(descriptor_).c_str(), AT_FDCWD, temporary_->c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail();
  }
  const int status = ::close(descriptor_);
  descriptor_ = -1;
  if (status != 0) fail();
}

void AtomicFile::fail() const { cannot_write(name_, errno); }

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const fs::path& path) {
  // Opening and closing a pipe would tell its reader that the output has ended.
  std::error_code error;
  if (fs::is_fifo(path, error)) {
    if (::access(path.c_str(), W_OK) != 0) cannot_write(path, errno);
    return;
  }
  const AtomicFile trial(path);
}

}  // namespace kernfit
