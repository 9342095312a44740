// Libraries that pip has installed beside kernfit.
#pragma once

#include <optional>
#include <string>

namespace kernfit {

// The path of a file in `folder` whose name starts with `prefix`, if this is a Python package's module or command and
// such a file is installed with it.
std::optional<std::string> find_in_python_packages(const std::string& folder, const std::string& prefix);

}  // namespace kernfit
