// NumPy's .npz: a zip archive of .npy files. These are not compressed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernfit/array.hpp"

namespace kernfit::io {

// The arrays are dense, and on the host. The file appears whole or not at all, and cannot be a pipe.
void write_npz(const std::vector<std::pair<std::string, ConstView>>& arrays, const std::filesystem::path& path);

}  // namespace kernfit::io
