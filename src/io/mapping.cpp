#include "io/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::io {
namespace {

// Null if it fails. The mapping outlives the descriptor, which this closes.
std::shared_ptr<void> map(int descriptor, std::size_t bytes, int access, int flags) {
  void* const address = ::mmap(nullptr, bytes, access, flags, descriptor, 0);
  if (descriptor >= 0) ::close(descriptor);
  if (address == MAP_FAILED) return nullptr;
  return {address, [bytes](void* start) { ::munmap(start, bytes); }};
}

}  // namespace

MappedFile map_file(const std::filesystem::path& path) {
  std::error_code not_regular;
  const std::size_t bytes = std::filesystem::file_size(path, not_regular);
  if (not_regular || path == "-") return {};
  std::shared_ptr<void> memory = map(::open(path.c_str(), O_RDONLY | O_CLOEXEC), bytes, PROT_READ, MAP_SHARED);
  if (!memory) return {};
  return {{static_cast<const char*>(memory.get()), bytes}, memory};
}

std::shared_ptr<void> map_memory(std::size_t bytes, int threads) {
  std::shared_ptr<void> memory = map(-1, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  if (!memory) throw std::bad_alloc();
  ::madvise(memory.get(), bytes, MADV_HUGEPAGE);
  constexpr std::size_t page = 4 << 10;
  constexpr std::size_t huge_page = 2 << 20;
  run_team(static_cast<int>(std::min<std::size_t>(threads, 1 + bytes / huge_page)), [&](const TeamMember& member) {
    const IndexRange own = member.share(bytes, huge_page);
    for (std::size_t at = own.begin; at < own.end; at += page) static_cast<char*>(memory.get())[at] = 0;
  });
  return memory;
}

std::shared_ptr<void> map_scratch_file(const std::filesystem::path& folder, std::size_t bytes) {
  std::string name = (folder / ".kernfit-XXXXXX").string();
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  int cause = errno;
  if (descriptor >= 0) {
    ::unlink(name.c_str());
    // Claiming the room now, as a full disk would later end the program with a signal.
    cause = ::posix_fallocate(descriptor, 0, static_cast<off_t>(bytes));
    std::shared_ptr<void> memory = map(descriptor, bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
    if (cause == 0 && memory) return memory;
  }
  throw InputError(formatted("cannot keep {:.1f} GB of results in {}: {}.", static_cast<double>(bytes) / 1e9,
                             folder.string(), std::generic_category().message(cause == 0 ? ENOMEM : cause)));
}

}  // namespace kernfit::io
