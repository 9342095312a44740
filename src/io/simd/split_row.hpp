// Finding where the cells of a row end, 64 bytes at a time.
#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace kernfit::io {

// How far past a row's own fences `split_row` may write.
constexpr std::size_t spare_fences = 64;

// Points `fences[i]` at the byte after cell i, and returns the start of the next row. Returns null for a row that is
// left to `Cursor`: one that has not `width` cells, has a quote or a line break inside a cell's text, or is near `end`.
template <Isa Set>
const char* split_row(const char* row, const char* end, char delimiter, std::size_t width, const char** fences);

}  // namespace kernfit::io
