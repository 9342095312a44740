#include "runtime/python_packages.hpp"

#include <cstdlib>

#include "core/text.hpp"

namespace kernfit {

std::vector<std::filesystem::path>& python_path() {
  static std::vector<std::filesystem::path> folders = [] {
    const char* const listed = std::getenv("KERNFIT_PYTHON_PATH");
    const std::vector<std::string> names = listed == nullptr ? std::vector<std::string>() : split(listed, ':');
    return std::vector<std::filesystem::path>(names.begin(), names.end());
  }();
  return folders;
}

std::optional<std::string> find_in_python_packages(const std::string& folder, const std::string& prefix) {
  for (const std::filesystem::path& site : python_path()) {
    std::error_code absent;
    for (std::filesystem::directory_iterator entry(site / folder, absent), end; !absent && entry != end;
         entry.increment(absent)) {
      if (entry->path().filename().string().starts_with(prefix)) return entry->path();
    }
  }
  return std::nullopt;
}

}  // namespace kernfit
