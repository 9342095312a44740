// For writers that stream their rows.
#pragma once

#include <string>
#include <vector>

namespace kernfit::io {

// The names, quoted and made safe for a spreadsheet as `write_table` does it, and a line break.
std::string header_line(const std::vector<std::string>& names, char delimiter);

}  // namespace kernfit::io
