#pragma once

#include <filesystem>

namespace kernfit {

// A fresh hidden name in a folder. A file of that name is removed when this ends, or by `remove_temporary_files`.
class TemporaryName {
 public:
  explicit TemporaryName(const std::filesystem::path& folder);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const char* c_str() const { return path_.c_str(); }

 private:
  struct Slot;
  friend void remove_temporary_files();

  std::filesystem::path path_;
  Slot* slot_ = nullptr;
};

}  // namespace kernfit
