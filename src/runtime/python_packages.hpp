// Libraries that pip has installed for kernfit.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernfit {

// Python's sys.path. The installed module sets it on import, and the installed command gets it from its launcher in
// KERNFIT_PYTHON_PATH. In any other program it is empty.
std::vector<std::filesystem::path>& python_path();

// The first file there that lies in `folder` and whose name starts with `prefix`.
std::optional<std::string> find_in_python_packages(const std::string& folder, const std::string& prefix);

}  // namespace kernfit
