#include "runtime/disk_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "core/atomic_file.hpp"
#include "core/checksum.hpp"
#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_extension = ".kernfit-cache";

// An entry is this, the value's checksum, then the value.
std::string entry_prefix(std::string_view key) { return formatted("{}\n{}", key.size(), key); }

fs::path path_from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

DiskCache::DiskCache(fs::path folder, std::uintmax_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

fs::path DiskCache::user_folder() {
  if (fs::path own = path_from_environment("KERNFIT_CACHE"); !own.empty()) return own;
  if (const fs::path shared = path_from_environment("XDG_CACHE_HOME"); shared.is_absolute()) return shared / "kernfit";
  if (const fs::path home = path_from_environment("HOME"); !home.empty()) return home / ".cache" / "kernfit";
  return {};
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream bytes;
  bytes << std::ifstream(entry_path(key), std::ios::binary).rdbuf();
  const std::string_view entry = bytes.view();
  const std::string prefix = entry_prefix(key);
  if (!entry.starts_with(prefix) || entry.size() < prefix.size() + Checksum::text_length) return std::nullopt;
  const std::string_view value = entry.substr(prefix.size() + Checksum::text_length);
  if (entry.substr(prefix.size(), Checksum::text_length) != Checksum().add(value).text()) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(entry_path(key), fs::file_time_type::clock::now(), ignored);
  return std::string(value);
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (folder_.empty()) return;
  try {
    fs::create_directories(folder_);
    write_file(entry_path(key), entry_prefix(key) + Checksum().add(value).text() + std::string(value));
    evict();
  } catch (const std::runtime_error&) {
    return;  // The caller has its value; all that is lost is time in the next run.
  }
}

fs::path DiskCache::entry_path(std::string_view key) const {
  return folder_ / formatted("{:016x}{}", std::hash<std::string_view>()(key), entry_extension);
}

void DiskCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() != entry_extension) continue;
    entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t kept = 0;
  for (const auto& [time, size, path] : entries) {
    kept += size;
    if (kept > max_bytes_) fs::remove(path);
  }
}

}  // namespace kernfit
