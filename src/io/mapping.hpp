// Memory that the system pages in and out, so that there may be more of it than the machine has.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace kernfit::io {

struct MappedFile {
  // Empty if the path is not that of a regular file that can be read.
  std::string_view bytes;
  std::shared_ptr<void> memory;
};
MappedFile map_file(const std::filesystem::path& path);

// Zeros, in huge pages where the system has them. The threads claim the pages at once, each its own: later writers
// would meet in one page and wait for it in turn.
std::shared_ptr<void> map_memory(std::size_t bytes, int threads);
// Zeros, in a file without a name. Throws InputError if the folder's disk lacks the room.
std::shared_ptr<void> map_scratch_file(const std::filesystem::path& folder, std::size_t bytes);

}  // namespace kernfit::io
