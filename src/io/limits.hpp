// What a file may hold. docs/limits.md states these.
#pragma once

#include <cstddef>

namespace kernfit::io {

constexpr std::size_t most_columns = 100'000;
constexpr std::size_t most_line_bytes = 64 << 20;
// Past this size, packed data may not grow by more than this ratio. Tables seldom reach a tenth of it.
constexpr std::size_t always_unpacked_bytes = 256 << 20;
constexpr std::size_t most_unpacking_ratio = 100;
constexpr std::size_t most_npy_header_bytes = 1 << 16;
constexpr std::size_t most_model_header_bytes = 100 << 20;
// Copying and printing JSON recurse.
constexpr int most_json_depth = 32;

}  // namespace kernfit::io
