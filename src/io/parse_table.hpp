#pragma once

#include <string>

#include "kernfit/table.hpp"

namespace kernfit::io {

// `read_table` for bytes that have been read already.
Table parse_table(std::string bytes, const std::string& source, const ReadOptions& options);

}  // namespace kernfit::io
