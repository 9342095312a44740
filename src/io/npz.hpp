// NumPy's .npz: a zip archive of .npy files. These are not compressed, and use zip64 whatever their size.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernfit/array.hpp"

namespace kernfit::io {

// The arrays are dense, and on the host. The file appears whole or not at all.
void write_npz(const std::vector<std::pair<std::string, ConstView>>& arrays, const std::filesystem::path& path);

}  // namespace kernfit::io
