// The bytes of a file, a pipe or standard input.
#pragma once

#include <filesystem>
#include <string>

namespace kernfit::io {

// All that `path` holds, unpacked if it is gzipped. "-" is standard input.
std::string read_bytes(const std::filesystem::path& path);

// What messages call `path`, in valid UTF-8.
std::string source_name(const std::filesystem::path& path);

}  // namespace kernfit::io
