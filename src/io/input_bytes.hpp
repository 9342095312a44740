// The bytes of a file, a pipe or standard input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kernfit::io {

// All that `path` holds, unpacked if it is gzipped. "-" is standard input. Throws InputError for much more than
// `most` bytes, or than half of the machine's memory.
std::string read_bytes(const std::filesystem::path& path, std::size_t most = SIZE_MAX);

// What messages call `path`, in valid UTF-8.
std::string source_name(const std::filesystem::path& path);

}  // namespace kernfit::io
