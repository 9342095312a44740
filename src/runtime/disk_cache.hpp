#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kernfit {

// Keeps costly results between runs. It never fails: a damaged entry is a miss, and a folder that cannot be written
// keeps nothing. Entries arrive by rename, so processes can share the folder, and hold their whole key, so two keys
// with one hash cannot be confused. The least recently used go when the folder passes `max_bytes`.
class DiskCache {
 public:
  static constexpr std::uintmax_t default_max_bytes = 256 << 20;

  explicit DiskCache(std::filesystem::path folder, std::uintmax_t max_bytes = default_max_bytes);

  // $KERNFIT_CACHE, or kernfit in $XDG_CACHE_HOME or ~/.cache. Empty, which keeps nothing, if none of them is set.
  static std::filesystem::path user_folder();

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path entry_path(std::string_view key) const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace kernfit
