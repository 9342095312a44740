#include "runtime/python_packages.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <vector>

namespace kernfit {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder, const std::string& prefix) {
  std::vector<fs::path> paths;
  std::error_code absent;
  for (fs::directory_iterator entry(folder, absent), end; !absent && entry != end; entry.increment(absent)) {
    if (entry->path().filename().string().starts_with(prefix)) paths.push_back(entry->path());
  }
  return paths;
}

// The module lies in SITE/kernfit, and the command in PREFIX/bin, with SITE in PREFIX/lib/pythonX.Y. auditwheel moves
// the command to SITE/kernfit.scripts.
std::vector<fs::path> package_folders() {
  std::vector<fs::path> folders;
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&package_folders), &self) != 0 && self.dli_fname != nullptr) {
    const fs::path file = self.dli_fname;
    if (file.filename().string().starts_with("_native.")) folders.push_back(file.parent_path().parent_path());
  }
  std::error_code unknown;
  const fs::path scripts = fs::read_symlink("/proc/self/exe", unknown).parent_path();
  const fs::path prefix = scripts.parent_path();
  if (scripts.filename() == "kernfit.scripts") folders.push_back(prefix);
  for (const fs::path& python : entries_of(prefix / "lib", "python3")) {
    for (const char* site : {"site-packages", "dist-packages"}) {
      if (fs::is_directory(python / site / "kernfit", unknown)) folders.push_back(python / site);
    }
  }
  return folders;
}

}  // namespace

std::optional<std::string> find_in_python_packages(const std::string& folder, const std::string& prefix) {
  for (const fs::path& site : package_folders()) {
    if (const std::vector<fs::path> found = entries_of(site / folder, prefix); !found.empty()) return found[0];
  }
  return std::nullopt;
}

}  // namespace kernfit
