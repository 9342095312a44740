#pragma once

#include <initializer_list>
#include <string_view>

#include "core/atomic_file.hpp"

namespace kernfit::io {

// The parts, one after another, as one gzip stream. Equal bytes give equal files.
void write_gzipped(std::initializer_list<std::string_view> parts, AtomicFile& file);

}  // namespace kernfit::io
