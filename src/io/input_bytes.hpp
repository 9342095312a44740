// The bytes of a file, a pipe or standard input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace kernfit::io {

// All that `path` holds, unpacked if it is gzipped. "-" is standard input. Throws InputError for much more than
// `most` bytes, or than half of the machine's memory.
std::string read_bytes(const std::filesystem::path& path, std::size_t most = SIZE_MAX);

// Throws InputError for more than half of the memory allowed.
void check_fits_in_memory(std::size_t bytes, const std::string& source);
// Throws InputError, ending in `remedy`, if a packed file of `stored` bytes may not unpack to so many.
void check_unpacked_size(std::size_t bytes, std::size_t stored, const std::string& source, std::string_view remedy);

// What messages call `path`, in valid UTF-8.
std::string source_name(const std::filesystem::path& path);

}  // namespace kernfit::io
